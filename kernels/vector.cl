// Sixteen-lane helpers, placed before every other file.
// Buffers end in spare zeros, so a whole vector may be loaded at the end of any row.

#define LANES 16
#define LANE ((int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15))
#define INLINE static inline __attribute__((always_inline))
// The hint stops a CPU runtime from vectorising across work-items what is already vector code.
#define KERNEL kernel __attribute__((vec_type_hint(float16), reqd_work_group_size(GROUP_SIZE, 1, 1)))

#define PLUS(a, b) ((a) + (b))
#define LESSER(a, b) select(b, a, (a) < (b))
#define GREATER(a, b) select(b, a, (a) > (b))

// Folds the lanes in halves, in a fixed order.
#define DEFINE_FOLD(name, type, combine)             \
    INLINE type name(type##16 v) {                   \
        const type##8 eight = combine(v.lo, v.hi);   \
        const type##4 four = combine(eight.lo, eight.hi); \
        const type##2 two = combine(four.lo, four.hi);    \
        return combine(two.lo, two.hi);              \
    }
DEFINE_FOLD(lane_sum, float, PLUS)
DEFINE_FOLD(lane_min, float, LESSER)
DEFINE_FOLD(lane_max, float, GREATER)
DEFINE_FOLD(lane_total, int, PLUS)

// One bit for each true lane of a comparison.
INLINE int lane_bits(int16 truth) { return lane_total(truth & ((int16)1 << LANE)); }

INLINE int lowest_bit(int bits) { return 31 - clz(bits & -bits); }

INLINE int blocks_of(int count, int size) { return (count + size - 1) / size; }

// The first `count` values, then `filler`.
INLINE float16 load_first(global const float *from, int count, float filler) {
    return select((float16)filler, vload16(0, from), LANE < count);
}

// The same without touching what follows, for values beside which another work-item writes.
INLINE float16 load_own(global const float *from, int count) {
    if (count >= LANES) return vload16(0, from);
    float lanes[LANES] = {0};
    for (int lane = 0; lane < count; lane++) lanes[lane] = from[lane];
    return vload16(0, lanes);
}

INLINE void store_first(float16 values, global float *to, int count) {
    if (count >= LANES) {
        vstore16(values, 0, to);
        return;
    }
    float lanes[LANES];
    vstore16(values, 0, lanes);
    for (int lane = 0; lane < count; lane++) to[lane] = lanes[lane];
}

INLINE float squared_norm(global const float *row, int width) {
    float16 sum = 0;
    for (int column = 0; column < width; column += LANES) {
        const float16 values = load_first(row + column, width - column, 0);
        sum = fma(values, values, sum);
    }
    return lane_sum(sum);
}

INLINE float squared_distance(global const float *a, global const float *b, int width) {
    float16 sum = 0;
    for (int column = 0; column < width; column += LANES) {
        const float16 gap = select((float16)0, vload16(0, a + column) - vload16(0, b + column), LANE < width - column);
        sum = fma(gap, gap, sum);
    }
    return lane_sum(sum);
}
