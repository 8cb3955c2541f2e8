// What the kernels ask of the hardware. emulator.cpp has the same for the host.
//
// NVRTC compiles the kernels when they are first needed, perhaps on a node without CUDA's headers,
// so they include none.

__device__ inline double shuffle(double x, int lane) { return __shfl_sync(~0u, x, lane); }

// The shared memory whose size the launch gives.
__device__ inline void* dynamic_shared() {
    extern __shared__ double2 memory[];
    return memory;
}

// Counters by which blocks wait for each other. One thread acts for its block, beside a barrier.
// What a block wrote before it raised a counter is seen by a block that has awaited it.
__device__ inline unsigned long long raise_by(unsigned long long* counter, unsigned long long step) {
    __threadfence();
    return atomicAdd(counter, step);
}

__device__ inline unsigned long long await(const unsigned long long* counter, unsigned long long least) {
    unsigned long long seen;
#if __CUDA_ARCH__ >= 700
    do asm volatile("ld.acquire.gpu.u64 %0, [%1];" : "=l"(seen) : "l"(counter) : "memory");
    while (seen < least);
#else
    do seen = *static_cast<const volatile unsigned long long*>(counter);
    while (seen < least);
    __threadfence();
#endif
    return seen;
}

// Starts to copy 16 bytes into shared memory. They are there after this thread's `finish_copies`.
__device__ inline void start_copy(void* to, const void* from) {
#if __CUDA_ARCH__ >= 800
    const unsigned address = __cvta_generic_to_shared(to);
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(from) : "memory");
#else
    *static_cast<double2*>(to) = *static_cast<const double2*>(from);
#endif
}

__device__ inline void finish_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}
