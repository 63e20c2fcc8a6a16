// Per column: the sum, the sum of squares and the largest size of (value - the first row's value).
// The shift keeps the variance accurate when the mean is large. One work-item per `share` rows.
//
//   moments[work-item][sum, squares, largest][column, padded to whole vectors]

KERNEL void column_moments(global const float *rows, int count, int width, int stride, int share, global float *moments) {
    const long start = get_global_id(0) * share;
    if (start >= count) return;
    const int vectors = blocks_of(width, LANES);
    moments += get_global_id(0) * 3 * vectors * LANES;
    for (int v = 0; v < vectors; v++) {
        const float16 origin = vload16(v, rows);
        float16 sum = 0, squares = 0, largest = 0;
        for (long row = start; row < min(start + share, (long)count); row++) {
            const float16 value = vload16(v, rows + row * stride) - origin;
            sum += value;
            squares = fma(value, value, squares);
            largest = GREATER(fabs(value), largest);
        }
        vstore16(sum, v, moments);
        vstore16(squares, vectors + v, moments);
        vstore16(largest, 2 * vectors + v, moments);
    }
}
