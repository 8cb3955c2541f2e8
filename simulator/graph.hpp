// Reading the task graph of one rank. dlaf/src/task/recording.rs has the format.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <string>
#include <vector>

#include <boost/interprocess/file_mapping.hpp>
#include <boost/interprocess/mapped_region.hpp>

[[noreturn]] inline void fail(const std::string& reason) {
    std::fprintf(stderr, "error: %s\n", reason.c_str());
    std::_Exit(1);
}

// The kinds of tasks and the stages of all ranks, and whatever else takes time.
struct Names : std::vector<std::string> {
    uint16_t number(const std::string& name) {
        if (std::find(begin(), end(), name) == end()) push_back(name);
        return std::find(begin(), end(), name) - begin();
    }
};

enum Type : uint8_t { NAME, STAGE, WAIT, KERNEL, LAUNCH, SEND, RECEIVE };

struct Entry {
    Type type = WAIT;
    uint8_t priority = 0;
    uint16_t name = 0;
    // A message's peer, a launch's steps, or the steps that a wait leaves unfinished.
    uint32_t count = 0;
    float flops = 0, bytes = 0;
    // The tasks that it waits for.
    uint32_t earlier_count = 0;
    const uint32_t* earlier = nullptr;
};

class Graph {
    boost::interprocess::mapped_region file;
    const uint32_t *at = nullptr, *end = nullptr;
    Names& names;
    // For each of the file's names, its number on the host and on a GPU.
    std::vector<std::pair<uint16_t, uint16_t>> numbers;

    void read_names() {
        for (; at < end && *at == NAME; at += 2 + at[1]) {
            const std::string name(at + 2, at + 2 + at[1]);
            numbers.emplace_back(names.number(name), names.number("gpu " + name));
        }
    }

public:
    Graph(const std::string& path, Names& names) : names(names) {
        using namespace boost::interprocess;
        if (std::filesystem::is_empty(path)) return;
        file = mapped_region(file_mapping(path.c_str(), read_only), read_only);
        at = static_cast<const uint32_t*>(file.get_address());
        end = at + file.get_size() / sizeof *at;
        read_names();
    }

    bool has_ended() const { return at == end; }

    bool has_task() const { return at < end && *at >= KERNEL; }

    Entry next() {
        Entry entry;
        entry.type = Type(at[0]);
        if (entry.type == WAIT) entry.count = at[1];
        else entry.name = entry.type == LAUNCH ? numbers[at[1]].second : numbers[at[1]].first;
        if (entry.type >= KERNEL) {
            entry.priority = at[2], entry.count = at[3], entry.earlier_count = at[6], entry.earlier = at + 7;
            std::memcpy(&entry.flops, at + 4, sizeof entry.flops);
            std::memcpy(&entry.bytes, at + 5, sizeof entry.bytes);
        }
        at += entry.type >= KERNEL ? 7 + entry.earlier_count : 2;
        read_names();
        return entry;
    }
};
