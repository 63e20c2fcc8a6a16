// Moves each row that changed cluster from its old cluster's sum to its new one's.
//
// Sums are 64-bit fixed point: exact, so they neither drift nor depend on the order of rows.
// A work-item owns the clusters whose index ends in its own bits, and nobody else writes them.

INLINE void add_row(global long *sum, global const float *row, int width, float scale) {
    for (int column = 0; column < width; column += LANES) {
        const long16 fixed = convert_long16(load_first(row + column, width - column, 0) * scale);
        vstore16(vload16(0, sum + column) + fixed, 0, sum + column);
    }
}

// `summed` holds the labels that the sums reflect, -1 at first. `parts` is a power of two.
KERNEL void kmeans_sums(global const float *rows, int count, int width, int stride, float scale,
                        global const int *labels, global const int *summed, int parts,
                        global long *sums, global int *sizes, global int *touched) {
    const int part = get_global_id(0);
    if (part >= parts) return;
    const long pitch = blocks_of(width, LANES) * LANES;
    for (int first = 0; first < count; first += LANES) {
        const int16 now = vload16(0, labels + first), before = vload16(0, summed + first);
        const int16 mine = (now & (parts - 1)) == part || (before & (parts - 1)) == part;
        for (int bits = lane_bits(now != before && mine && LANE < count - first); bits; bits &= bits - 1) {
            const int row = first + lowest_bit(bits);
            for (int sign = -1; sign <= 1; sign += 2) {
                const int cluster = sign < 0 ? summed[row] : labels[row];
                if (cluster < 0 || (cluster & (parts - 1)) != part) continue;
                add_row(sums + cluster * pitch, rows + (long)row * stride, width, sign * scale);
                sizes[cluster] += sign;
                touched[cluster] = 1;
            }
        }
    }
}
