// Prints the f32 rate of one core that does nothing but AVX-512 multiply-adds. Run one copy for each core, at once.
//   cc -O2 -mavx512f bench/peak.c -o peak && (./peak & ./peak; wait)
#include <immintrin.h>
#include <stdio.h>
#include <time.h>

enum { CHAINS = 12, LANES = 16, ROUNDS = 200000000 };

static double now(void) {
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec + t.tv_nsec * 1e-9;
}

int main(void) {
	__m512 sums[CHAINS] = {0}, zero = _mm512_setzero_ps();
	double start = now();
	for (long round = 0; round < ROUNDS; round++) {
#pragma GCC unroll CHAINS
		for (int i = 0; i < CHAINS; i++)
			__asm__ volatile("vfmadd231ps %1, %1, %0" : "+v"(sums[i]) : "v"(zero));
	}
	printf("%.1f GFLOP/s\n", 2e-9 * LANES * CHAINS * ROUNDS / (now() - start));
}
