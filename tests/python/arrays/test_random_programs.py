import fusion_programs
from array_cases import seeds


@seeds(8)
def test_random_programs_give_the_same_bits(seed):
    fusion_programs.compare(seed)
