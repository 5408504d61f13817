/* Built under the name of compute-sanitizer's library, which is all that test_sanitizer needs. */
int sanitizer_stand_in;
