// k-means++, second half of a round: keeps the candidate with the least loss, then draws sixteen new ones,
// each row with a chance in proportion to its squared distance. One work-item.

// Walks a column of weights until `*remaining` is used up, and returns where.
INLINE int draw(global const float *weights, int count, float *remaining) {
    int last_possible = 0;
    for (int index = 0; index < count; index++) {
        const float weight = weights[(long)index * LANES];
        if (*remaining < weight) return index;
        if (weight > 0) last_possible = index;
        *remaining -= weight;
    }
    return last_possible;
}

// Round -1 only places the first candidates: all the same row, drawn evenly.
KERNEL void kmeans_seed_pick(int round, global const float *rows, int count, int width, int stride,
                             global float *panel, global float *norms, global int *winner,
                             global const float *trials, global const float *losses,
                             global const float *chances, global float *centres) {
    if (get_global_id(0) > 0) return;
    const int chunks = blocks_of(count, CHUNK);
    float least = 0;
    if (round >= 0) {
        float16 loss = 0;
        for (int chunk = 0; chunk < chunks; chunk++) loss += vload16(chunk, losses);
        least = lane_min(loss);
        *winner = lowest_bit(lane_bits(loss == least));
        for (int column = 0; column < width; column++) centres[(long)round * width + column] = panel[column * LANES + *winner];
    }
    for (int lane = 0; lane < LANES; lane++) {
        long row = min((int)(chances[0] * count), count - 1);
        if (round >= 0) {
            float remaining = chances[(round + 1) * LANES + lane] * least;
            row = draw(losses + *winner, chunks, &remaining) * CHUNK;
            row += draw(trials + row * LANES + *winner, min((int)(count - row), CHUNK), &remaining);
        }
        pack_centre(rows + row * stride, width, lane, panel, norms);
    }
}
