// The driver: contexts, memory, streams, events, and our kernels in their emulator.
//
// MOCK_CUDA_VERSION is the version that it reports, and MOCK_CUDA_ERROR a code with which counting the
// devices fails. It has no function that releases a context, since MPI may need that until its end.

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <dlfcn.h>
#include <map>
#include <memory>
#include <mutex>
#include <random>
#include <string>
#include <sys/mman.h>
#include <vector>

#include "mock.h"

constexpr int SUCCESS = 0, OUT_OF_MEMORY = 2, NOT_FOUND = 500, NOT_READY = 600;
constexpr int DEVICES = 2, PROCESSORS = 4, MOST_SHARED = 99 << 10, MOST_PITCH = 4096;
constexpr size_t PAGE = 4096, MOST_BYTES = size_t(2) << 30;

struct Stream {
    int device;
    std::deque<std::function<void()>> work;
    size_t done = 0;

    size_t end() const { return done + work.size(); }
    void run_until(size_t position) {
        for (; done < position; done++, work.pop_front()) work.front()();
    }
};

struct Event {
    int device;
    std::shared_ptr<Stream> stream;
    size_t position = 0;
};

struct Allocation { int device; size_t bytes; };
struct Pair { unsigned x, y; };

struct Function {
    int device;
    void *run, *emulate;
    size_t parameter_bytes, most_shared = 48 << 10;
};

// The image is what the mock of NVRTC has made: a scalar's name, a line break and the source.
struct Module {
    int device;
    std::string source;
    void* emulator;
    std::deque<Function> functions;
};

// Never destroyed, since threads may use it while the process exits.
static struct State {
    std::recursive_mutex lock;
    std::map<const char*, Allocation> allocations;
    std::map<Stream*, std::shared_ptr<Stream>> streams;
    std::map<Event*, std::unique_ptr<Event>> events;
    std::mt19937 random;
    bool retained[DEVICES] = {};
}& state = *new State;

static thread_local struct { int depth, devices[16]; } contexts;

#define LOCKED const std::lock_guard<std::recursive_mutex> held(state.lock)

void require(bool holds, const char* rule) {
    if (holds) return;
    std::fprintf(stderr, "mock CUDA: this rule is broken: %s\n", rule);
    std::abort();
}

int current_device() {
    require(contexts.depth > 0, "a context is current");
    return contexts.devices[contexts.depth - 1];
}

static std::shared_ptr<Stream> live(Stream* stream) {
    require(state.streams.count(stream), "the stream is live, and not the default one");
    require(stream->device == current_device(), "the stream is of the current context");
    return state.streams[stream];
}

static Event& live(Event* event) {
    require(state.events.count(event), "the event is live");
    require(event->device == current_device(), "the event is of the current context");
    return *event;
}

void Block::check() const {
    require(width > 0 && columns > 0 && pitch >= width, "a block has entries, and its columns do not overlap");
    const char* first = static_cast<const char*>(start);
    auto found = state.allocations.upper_bound(first);
    require(found != state.allocations.begin(), "a block starts in an allocation");
    const auto& [base, allocation] = *--found;
    require(first + (columns - 1) * pitch + width <= base + allocation.bytes, "a block lies in one live allocation");
    require(allocation.device == device, "a block is in the memory of the current device, or is pinned");
}

void enqueue(Stream* stream, std::initializer_list<Block> blocks, std::function<void()> work) {
    LOCKED;
    const auto check = [all = std::vector<Block>(blocks)] { for (const Block& block : all) block.check(); };
    check();
    live(stream)->work.push_back([=] { check(), work(); });
}

static int number_from(const char* variable, int otherwise) {
    const char* text = std::getenv(variable);
    return text ? std::atoi(text) : otherwise;
}

static size_t rounded(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

// New memory is full of NaN, and ends at a page that cannot be touched.
static int allocate(int device, void** start, size_t bytes) {
    LOCKED;
    require(bytes > 0, "an allocation is not empty");
    if (bytes > MOST_BYTES) return OUT_OF_MEMORY;
    const size_t room = rounded(bytes, PAGE);
    char* pages = static_cast<char*>(mmap(nullptr, room + PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    if (pages == MAP_FAILED) return OUT_OF_MEMORY;
    mprotect(pages + room, PAGE, PROT_NONE);
    *start = std::memset(pages + room - rounded(bytes, 256), 0xff, bytes);
    state.allocations[static_cast<char*>(*start)] = {device, bytes};
    return SUCCESS;
}

static int release(int device, char* start) {
    LOCKED;
    const auto found = state.allocations.find(start);
    require(found != state.allocations.end() && found->second.device == device, "what is freed was allocated so");
    munmap(start - reinterpret_cast<uintptr_t>(start) % PAGE, rounded(found->second.bytes, PAGE) + PAGE);
    state.allocations.erase(found);
    return SUCCESS;
}

static int copy(Stream* stream, Block to, Block from) {
    enqueue(stream, {to, from}, [=] {
        for (size_t j = 0; j < to.columns; j++)
            std::memcpy((char*)to.start + j * to.pitch, (const char*)from.start + j * from.pitch, to.width);
    });
    return SUCCESS;
}

static int launch(Function* function, Pair grid, unsigned shared, Stream* stream, void** parameters, int resident) {
    LOCKED;
    require(function->device == current_device(), "the kernel was loaded in the current context");
    require(grid.x > 0 && grid.x < 1u << 31 && grid.y > 0 && grid.y < 1u << 16, "the grid is within CUDA's limits");
    require(shared <= function->most_shared, "the kernel has been allowed its shared memory");
    std::vector<uint64_t> parameter(rounded(function->parameter_bytes, 8) / 8);
    std::memcpy(parameter.data(), parameters[0], function->parameter_bytes);
    const auto emulate = reinterpret_cast<bool (*)(void*, const void*, Pair, size_t, int, unsigned)>(function->emulate);
    const int seats = std::min<size_t>(resident, size_t(grid.x) * grid.y);
    enqueue(stream, {}, [=, run = function->run] {
        require(emulate(run, parameter.data(), grid, shared, seats, state.random()), "a kernel ends in good order");
    });
    return SUCCESS;
}

extern "C" {

int cuInit(unsigned flags) { return require(flags == 0, "cuInit has no flags"), SUCCESS; }
int cuDriverGetVersion(int* version) { return *version = number_from("MOCK_CUDA_VERSION", 13000), SUCCESS; }
int cuGetErrorString(int, const char** text) { return *text = "a mock error", SUCCESS; }
int cuDeviceGetCount(int* count) { return *count = DEVICES, number_from("MOCK_CUDA_ERROR", SUCCESS); }
int cuDeviceGet(int* device, int index) { return require(0 <= index && index < DEVICES, "the device exists"), *device = index, SUCCESS; }
int cuDeviceGetName(char* name, int length, int) { return std::snprintf(name, length, "a mock, and no GPU"), SUCCESS; }

int cuDeviceGetAttribute(int* value, int attribute, int) {
    const std::map<int, int> known = {{11, MOST_PITCH}, {16, PROCESSORS}, {75, 8}, {76, 0}, {97, MOST_SHARED}};
    require(known.count(attribute), "the mock knows the attribute");
    return *value = known.at(attribute), SUCCESS;
}

int cuDevicePrimaryCtxRetain(bool** context, int device) {
    LOCKED;
    return *context = &state.retained[device], **context = true, SUCCESS;
}

int cuCtxPushCurrent_v2(bool* context) {
    LOCKED;
    const auto device = context - state.retained;
    require(0 <= device && device < DEVICES && *context && contexts.depth < 16, "the context is retained");
    return contexts.devices[contexts.depth++] = device, SUCCESS;
}

int cuCtxPopCurrent_v2(bool** context) { return *context = &state.retained[current_device()], contexts.depth--, SUCCESS; }
int cuCtxGetStreamPriorityRange(int* least, int* greatest) { return current_device(), *least = 0, *greatest = -5, SUCCESS; }

int cuMemAlloc_v2(void** start, size_t bytes) { return allocate(current_device(), start, bytes); }
int cuMemFree_v2(char* start) { return release(current_device(), start); }
int cuMemHostAlloc(void** start, size_t bytes, unsigned) { return current_device(), allocate(Block::PINNED, start, bytes); }
int cuMemFreeHost(char* start) { return current_device(), release(Block::PINNED, start); }

int cuMemcpyHtoDAsync_v2(void* to, const void* from, size_t bytes, Stream* stream) {
    return copy(stream, {current_device(), to, bytes, 1, bytes}, {Block::PINNED, from, bytes, 1, bytes});
}

int cuMemcpyDtoHAsync_v2(void* to, const void* from, size_t bytes, Stream* stream) {
    return copy(stream, {Block::PINNED, to, bytes, 1, bytes}, {current_device(), from, bytes, 1, bytes});
}

struct End { size_t x, y; int type; void *host, *device, *array; size_t pitch; };
struct Copy { End from, to; size_t width, height; };

int cuMemcpy2DAsync_v2(const Copy* both, Stream* stream) {
    const auto block = [&](const End& end) -> Block {
        require(end.x == 0 && end.y == 0 && end.pitch <= MOST_PITCH, "a copy's pitch is within the device's limit");
        if (end.type == 1) return {Block::PINNED, end.host, both->width, both->height, end.pitch};
        return {current_device(), end.device, both->width, both->height, end.pitch};
    };
    return copy(stream, block(both->to), block(both->from));
}

int cuStreamCreateWithPriority(Stream** stream, unsigned flags, int priority) {
    LOCKED;
    require(flags == 1 && -5 <= priority && priority <= 0, "a stream does not wait for the default one");
    const auto made = std::make_shared<Stream>(Stream{current_device(), {}});
    return state.streams[*stream = made.get()] = made, SUCCESS;
}

int cuStreamWaitEvent(Stream* stream, Event* event, unsigned) {
    LOCKED;
    require(live(event).stream != nullptr, "an event is recorded before it is waited for");
    return enqueue(stream, {}, [then = *event] { then.stream->run_until(then.position); }), SUCCESS;
}

int cuStreamSynchronize(Stream* stream) {
    LOCKED;
    return live(stream)->run_until(stream->end()), SUCCESS;
}

int cuStreamDestroy_v2(Stream* stream) {
    LOCKED;
    return cuStreamSynchronize(stream), state.streams.erase(stream), SUCCESS;
}

int cuEventCreate(Event** event, unsigned) {
    LOCKED;
    *event = new Event{current_device(), nullptr};
    return state.events[*event].reset(*event), SUCCESS;
}

int cuEventRecord(Event* event, Stream* stream) {
    LOCKED;
    return live(event).stream = live(stream), event->position = stream->end(), SUCCESS;
}

int cuEventQuery(Event* event) {
    LOCKED;
    const auto& [device, stream, position] = live(event);
    if (!stream || stream->done >= position) return SUCCESS;
    return state.random() % 4 == 0 ? NOT_READY : (stream->run_until(position), SUCCESS);
}

int cuEventDestroy_v2(Event* event) {
    LOCKED;
    return live(event), state.events.erase(event), SUCCESS;
}

int cuModuleLoadDataEx(Module** module, const char* image, unsigned, void*, void**) {
    Dl_info own;
    dladdr(reinterpret_cast<void*>(&cuInit), &own);
    const std::string path = own.dli_fname, source = image;
    const std::string file = path.substr(0, path.rfind('/')) + "/emulator-" + source.substr(0, source.find('\n'));
    *module = new Module{current_device(), source, dlopen(file.c_str(), RTLD_NOW), {}};
    return require((*module)->emulator, "the emulator lies beside the mock"), SUCCESS;
}

int cuModuleGetFunction(Function** function, Module* module, const char* kernel) {
    const std::string name = kernel;
    const auto symbol = [&](const std::string& word) { return dlsym(module->emulator, word.c_str()); };
    if (module->source.find("(" + name + ",") == std::string::npos || !symbol("run_" + name)) return NOT_FOUND;
    const size_t bytes = *static_cast<const size_t*>(symbol("size_" + name));
    module->functions.push_back({module->device, symbol("run_" + name), symbol("emulate"), bytes});
    return *function = &module->functions.back(), SUCCESS;
}

int cuFuncSetAttribute(Function* function, int attribute, int value) {
    require(attribute == 8 && value <= MOST_SHARED, "a kernel asks for no more shared memory than there is");
    return function->most_shared = value, SUCCESS;
}

int cuModuleUnload(Module* module) {
    require(module->device == current_device(), "the module is of the current context");
    return delete module, SUCCESS;
}

int cuLaunchKernel(Function* function, unsigned x, unsigned y, unsigned z, unsigned lanes, unsigned warps, unsigned one,
                   unsigned shared, Stream* stream, void** parameters, void** extra) {
    require(z == 1 && lanes == 32 && warps == 8 && one == 1 && !extra, "a block has the shape that the kernels assume");
    return launch(function, {x, y}, shared, stream, parameters, 1);
}

int cuLaunchCooperativeKernel(Function* function, unsigned x, unsigned y, unsigned z, unsigned lanes, unsigned warps,
                              unsigned one, unsigned shared, Stream* stream, void** parameters) {
    require(x * y * z <= PROCESSORS && lanes == 32 && warps == 8 && one == 1, "all blocks of a cooperative launch fit at once");
    return launch(function, {x, y}, shared, stream, parameters, PROCESSORS);
}
}
