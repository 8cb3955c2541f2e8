// A mock of NVIDIA's driver and libraries, for tests only. It is no GPU, and its times mean nothing.
//
// Work is queued, and runs only when something waits for it, along with no more than what it has been
// told to wait for. So a missing wait gives a wrong result. A call that breaks one of CUDA's rules
// ends the process with a message.
#pragma once

#include <cstddef>
#include <functional>

struct Stream;

void require(bool holds, const char* rule);

// The device whose context is current, of which there must be one.
int current_device();

// A column-major block, which must lie in one live allocation of a device, or of pinned memory.
struct Block {
    static constexpr int PINNED = -1;
    int device;
    const void* start;
    size_t width, columns, pitch;  // The first and the last are in bytes.
    void check() const;
};

// Queues work on a live stream of the current context. Its blocks are checked now, and again when it runs.
void enqueue(Stream* stream, std::initializer_list<Block> blocks, std::function<void()> work);
