// The elementwise kernel for inputs that run along axis 1 while the outputs run along axis 0.
// A block takes one square tile, and the first two axes of the space count tiles.
#include "cupola/elementwise.cuh"

namespace cupola {

constexpr int edge = 32 * width, warps = 8;

struct Arguments {
    Space space;
    Operands operands;
    i64 column_length;
};

// The extra column keeps a column's elements in different banks.
template <class T, Access access> struct Tile {
    T cells[access == Access::tiled ? edge : 1][access == Access::tiled ? edge + 1 : 1];

    template <int still>
    CUPOLA_INLINE void fill(const Tensor<T, access, still> &tensor, Place corner, Index rows,
                            Index columns) {
        if constexpr (access == Access::tiled) {
            T held[edge / warps][width];
#pragma unroll
            for (int pass = 0; pass < edge / warps; pass++)
#pragma unroll
                for (int k = 0; k < width; k++) {
                    Place place = corner;
                    place.at[0][0] += pass * warps + threadIdx.y;
                    place.at[0][1] += k * 32 + threadIdx.x;
                    bool inside = place.at[0][0] < rows && place.at[0][1] < columns;
                    held[pass][k] = inside ? tensor.read(place, 0) : T{};
                }
#pragma unroll
            for (int pass = 0; pass < edge / warps; pass++)
#pragma unroll
                for (int k = 0; k < width; k++)
                    cells[pass * warps + threadIdx.y][k * 32 + threadIdx.x] = held[pass][k];
        }
    }

    CUPOLA_INLINE void take(int column, Pack<T, width> &item) const {
        if constexpr (access == Access::tiled)
#pragma unroll
            for (int k = 0; k < width; k++)
                item[k] = cells[k * 32 + threadIdx.x][column];
    }
};

extern "C" __global__ void __launch_bounds__(32 * warps)
    cupola_transpose(const Arguments arguments) {
    const Operands &operands = arguments.operands;
    Index rows = Index(arguments.space.row_length), columns = Index(arguments.column_length);
    Place corner;
    arguments.space.split<0, rank>(blockIdx.x, corner.at[0]);
    corner.at[0][0] *= edge;
    corner.at[0][1] *= edge;
    corner.step = 32;

#define CUPOLA_FILL_TILE(name, T, access, still, pass)      \
    __shared__ Tile<Stored<T>, Access::access> name##_tile; \
    name##_tile.fill(operands.name, corner, rows, columns);
    CUPOLA_INPUTS(CUPOLA_FILL_TILE)
    __syncthreads();

#pragma unroll unroll
    for (int pass = 0; pass < edge / warps; pass++) {
        int column = pass * warps + threadIdx.y;
        Place place = corner;
        place.at[0][0] += threadIdx.x;
        place.at[0][1] += column;
        place.room = place.at[0][1] < columns ? rows - place.at[0][0] : 0;
        Inputs inputs;
        inputs.load<false>(operands, place);
#define CUPOLA_TAKE_FROM_TILE(name, T, access, still, pass) name##_tile.take(column, inputs.name);
        CUPOLA_INPUTS(CUPOLA_TAKE_FROM_TILE)
        compute<false>(operands, inputs, place).store<false>(operands, place);
    }
}

} // namespace cupola
