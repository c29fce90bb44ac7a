// Prints the f32 rate of one core that does nothing but multiply-adds, on AVX2 or AVX-512. Run one copy for each core, at once.
//   cc -O2 -march=native bench/peak.c -o peak && (./peak & ./peak; wait)
#include <stdio.h>
#include <time.h>

enum { CHAINS = 12, LANES = __BIGGEST_ALIGNMENT__ / sizeof(float), ROUNDS = 200000000 };

typedef float vector __attribute__((vector_size(LANES * sizeof(float))));

static double now(void) {
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec + t.tv_nsec * 1e-9;
}

int main(void) {
	vector sums[CHAINS] = {0}, zero = {0};
	double start = now();
	for (long round = 0; round < ROUNDS; round++) {
#pragma GCC unroll CHAINS
		for (int i = 0; i < CHAINS; i++)
			__asm__ volatile("vfmadd231ps %1, %1, %0" : "+v"(sums[i]) : "v"(zero));
	}
	printf("%.1f GFLOP/s\n", 2e-9 * LANES * CHAINS * ROUNDS / (now() - start));
}
