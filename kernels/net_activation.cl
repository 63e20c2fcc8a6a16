// Activations, and their slopes as functions of their own output.

#define LEAK 0.01f

INLINE float16 sigmoid(float16 x) { return 1 / (1 + exp(-x)); }

INLINE float16 activate(int activation, float16 x) {
    switch (activation) {
    case ACTIVATION_TANH: return tanh(x);
    case ACTIVATION_SIGMOID: return sigmoid(x);
    case ACTIVATION_LEAKY_RELU: return select(x * LEAK, x, x > 0);
    default: return x;
    }
}

INLINE float16 slope(int activation, float16 y) {
    switch (activation) {
    case ACTIVATION_TANH: return 1 - y * y;
    case ACTIVATION_SIGMOID: return y * (1 - y);
    case ACTIVATION_LEAKY_RELU: return select((float16)LEAK, (float16)1, y > 0);
    default: return 1;
    }
}
