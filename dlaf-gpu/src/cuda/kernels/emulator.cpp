// For tests: runs the kernels on the host. It takes the place of hardware.cu.
//
// Each thread of a block is a fiber, and a warp runs alone until its next barrier. The order of warps
// and lanes changes from block to block, so a missing barrier gives a wrong result.
//
// Each block is a thread of the host, and only one runs at a time. They start in a random order, and
// only a few are resident. So a block that waits for one that has not started is found out.

#undef _FORTIFY_SOURCE
#include <algorithm>
#include <cmath>
#include <condition_variable>
#include <csetjmp>
#include <cstring>
#include <memory>
#include <mutex>
#include <random>
#include <thread>
#include <ucontext.h>
#include <vector>

#define __device__
#define __global__
#define __launch_bounds__(threads)
#define __shared__ static thread_local

struct Pair { unsigned x, y; };
static thread_local Pair threadIdx, blockIdx;
static Pair gridDim;

// The launch, and which of its resident blocks has the turn.
static struct {
    void (*run)(const void*);
    const void* parameter;
    size_t shared_bytes;
    std::mt19937 random;
    std::vector<Pair> unstarted;
    std::vector<int> resident;
    int turn;
    // The turns that were given up in vain since a counter was last raised, or a block ended.
    int idle;
    bool failed;
    std::mutex lock;
    std::condition_variable passed;
} launch;

enum State { READY, AT_SHUFFLE, AT_BARRIER, ENDED };
struct Fiber { jmp_buf place; State state; unsigned shuffles; };
static thread_local struct {
    jmp_buf scheduler;
    Fiber* running;
    double offered[2][32];
    void* shared;
    int seat;
} block;

static void pause_fiber(State state) {
    block.running->state = state;
    if (!_setjmp(block.running->place)) _longjmp(block.scheduler, 1);
}

static void await_turn(std::unique_lock<std::mutex>& held) {
    launch.passed.wait(held, [] { return launch.turn == block.seat; });
}

static void pass_turn(bool leaving) {
    std::unique_lock<std::mutex> held(launch.lock);
    auto& resident = launch.resident;
    if (leaving) resident.erase(std::find(resident.begin(), resident.end(), block.seat));
    if (resident.empty()) return;
    launch.turn = resident[launch.random() % resident.size()];
    launch.passed.notify_all();
    if (!leaving) await_turn(held);
}

static void __syncthreads() { pause_fiber(AT_BARRIER); }
static void __syncwarp() { pause_fiber(AT_SHUFFLE); }

static double shuffle(double x, int lane) {
    double* offered = block.offered[block.running->shuffles++ % 2];
    offered[threadIdx.x] = x;
    __syncwarp();
    return offered[lane];
}

static void* dynamic_shared() { return block.shared; }

static unsigned long long raise_by(unsigned long long* counter, unsigned long long step) {
    const unsigned long long before = *counter;
    *counter += step, launch.idle = 0;
    pass_turn(false);
    return before;
}

static unsigned long long await(const unsigned long long* counter, unsigned long long least) {
    while (*counter < least && !launch.failed) {
        launch.failed = ++launch.idle > 10000;
        pass_turn(false);
    }
    return *counter;
}

// The bytes arrive only when they are waited for.
static thread_local std::vector<std::pair<void*, const void*>> copies[256];
static auto& own_copies() { return copies[threadIdx.x + 32 * threadIdx.y]; }
static void start_copy(void* to, const void* from) {
    std::memset(to, 0xff, 16);
    own_copies().emplace_back(to, from);
}
static void finish_copies() {
    for (auto [to, from] : own_copies()) std::memcpy(to, from, 16);
    own_copies().clear();
}

static long long __double_as_longlong(double x) {
    long long bits;
    std::memcpy(&bits, &x, sizeof bits);
    return bits;
}

static void atomicMax(unsigned long long* most, unsigned long long word) { *most = std::max(*most, word); }

#include "common.cu"

// Beside each kernel, what calls it and the size of its parameter.
#undef KERNEL
#undef KERNEL_TWICE_RESIDENT
#define KERNEL_TWICE_RESIDENT KERNEL
#define KERNEL(name, Parameter)                                                                       \
    static void kernel_##name(const Parameter a);                                                     \
    extern "C" void run_##name(const void* a) { kernel_##name(*static_cast<const Parameter*>(a)); }   \
    extern "C" const size_t size_##name = sizeof(Parameter);                                          \
    static void kernel_##name(const Parameter a)

#include "householder.cu"
#include "tensor.cu"

#include "chase.cu"
#include "entrywise.cu"
#include "merge.cu"
#include "panel.cu"
#include "rows.cu"
#include "stairs.cu"
#include "sweeps.cu"

static void run_fiber() {
    for (;;) {
        pause_fiber(ENDED);
        launch.run(launch.parameter);
    }
}

// Runs the lanes of a warp until all have stopped in the same way, and tells in which.
static State run_warp(Fiber* lanes, unsigned warp, bool falling) {
    do {
        for (volatile unsigned turn = 0; turn < LANES; turn = turn + 1) {
            threadIdx = {falling ? LANES - 1 - turn : turn, warp};
            block.running = lanes + threadIdx.x;
            if (!_setjmp(block.scheduler)) _longjmp(block.running->place, 1);
        }
        for (int lane = 0; lane < LANES; lane++)
            if (lanes[lane].state != lanes[0].state) return launch.failed = true, ENDED;
    } while (lanes[0].state == AT_SHUFFLE);
    return lanes[0].state;
}

static void run_block(Fiber* fibers) {
    const bool falling = launch.random() % 2;
    std::vector<ComplexF64> shared(launch.shared_bytes / 16 + 64, {NAN, NAN});
    block.shared = shared.data();
    for (int waiting = WARPS; waiting > 0 && !launch.failed;) {
        waiting = 0;
        for (unsigned turn = 0; turn < WARPS; turn++) {
            const unsigned warp = falling ? WARPS - 1 - turn : turn;
            waiting += run_warp(fibers + LANES * warp, warp, falling) == AT_BARRIER;
        }
        launch.failed |= waiting % WARPS != 0;
    }
    const auto beyond = shared.begin() + (launch.shared_bytes + 15) / 16;
    launch.failed |= std::any_of(beyond, shared.end(), [](ComplexF64 x) { return x.re == x.re || x.im == x.im; });
}

// A place for one block at a time.
static void run_seat(int seat) {
    constexpr size_t STACK = 32 << 10;
    std::vector<Fiber> fibers(THREADS);
    const std::unique_ptr<char[]> stacks(new char[THREADS * STACK]);
    for (volatile int t = 0; t < THREADS; t = t + 1) {
        ucontext_t context;
        getcontext(&context);
        context.uc_stack = {&stacks[t * STACK], 0, STACK};
        makecontext(&context, run_fiber, 0);
        block.running = &fibers[t];
        if (!_setjmp(block.scheduler)) setcontext(&context);
    }
    block.seat = seat;
    {
        std::unique_lock<std::mutex> held(launch.lock);
        await_turn(held);
    }
    while (!launch.unstarted.empty() && !launch.failed) {
        blockIdx = launch.unstarted.back();
        launch.unstarted.pop_back();
        run_block(fibers.data());
        launch.idle = 0;
    }
    pass_turn(true);
}

// Fails if blocks deadlock, if only some threads reach a barrier, or if shared memory is overrun.
extern "C" bool emulate(void (*run)(const void*), const void* parameter, Pair grid, size_t shared_bytes,
                        int seats, unsigned seed) {
    launch.run = run, launch.parameter = parameter, launch.shared_bytes = shared_bytes, gridDim = grid;
    launch.random.seed(seed), launch.turn = launch.idle = 0, launch.failed = false, launch.unstarted.clear();
    for (unsigned y = 0; y < grid.y; y++)
        for (unsigned x = 0; x < grid.x; x++) launch.unstarted.push_back({x, y});
    std::shuffle(launch.unstarted.begin(), launch.unstarted.end(), launch.random);
    std::vector<std::thread> threads;
    for (int seat = 0; seat < seats; seat++) launch.resident.push_back(seat);
    for (int seat = 0; seat < seats; seat++) threads.emplace_back(run_seat, seat);
    for (auto& thread : threads) thread.join();
    return !launch.failed;
}
