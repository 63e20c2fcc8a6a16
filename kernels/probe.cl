// Proves that a device can build and run vector code: sums[i] = the sum of the i-th sixteen values.

KERNEL void probe(global const float *values, int count, global float *sums) {
    const int index = get_global_id(0);
    if (index < count) sums[index] = lane_sum(vload16(index, values));
}
