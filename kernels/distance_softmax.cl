// Turns each row's squared distances d into softmax(1 - d / max(d)), in place. One work-item per chunk of rows.

KERNEL void distance_softmax(global float *table, int count, int stride, int column, int clusters) {
    const int start = get_global_id(0) * CHUNK;
    for (int row = start; row < min(start + CHUNK, count); row++) {
        global float *values = table + (long)row * stride + column;
        float16 largest = 0;
        for (int c = 0; c < clusters; c += LANES) largest = fmax(largest, load_own(values + c, clusters - c));
        // A row that lies on every centre has no farthest one, and gets equal shares.
        const float farthest = fmax(lane_max(largest), FLT_MIN);
        float16 total = 0;
        for (int c = 0; c < clusters; c += LANES) {
            const float16 weight = exp(1 - load_own(values + c, clusters - c) / farthest);
            total += select((float16)0, weight, LANE < clusters - c);
            store_first(weight, values + c, clusters - c);
        }
        const float share = 1 / lane_sum(total);
        for (int c = 0; c < clusters; c += LANES)
            store_first(load_own(values + c, clusters - c) * share, values + c, clusters - c);
    }
}
