// Reading the task graph of one rank. dlaf/src/task/recording.rs has the format.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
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
};

class Graph {
    // So much of a file is given back at a time, once it has been read.
    static constexpr size_t WINDOW = 1 << 20;

    boost::interprocess::mapped_region file;
    const uint8_t *at = nullptr, *end = nullptr;
    Names& names;
    // For each of the file's names, its number on the host and on a GPU.
    std::vector<std::pair<uint16_t, uint16_t>> numbers;

    uint64_t number() {
        uint64_t value = *at & 127;
        for (int shift = 7; *at++ > 127; shift += 7) value |= uint64_t(*at & 127) << shift;
        return value;
    }

    void read_names() {
        while (at < end && *at == NAME) {
            std::string name((at++, number()), ' ');
            for (char& letter : name) letter = number();
            numbers.emplace_back(names.number(name), names.number("gpu " + name));
        }
    }

public:
    Graph(const std::string& path, Names& names) : names(names) {
        using namespace boost::interprocess;
        if (std::filesystem::is_empty(path)) return;
        file = mapped_region(file_mapping(path.c_str(), read_only), read_only);
        at = static_cast<const uint8_t*>(file.get_address());
        end = at + file.get_size();
        read_names();
    }

    bool has_ended() const { return at == end; }

    bool has_task() const { return at < end && *at >= KERNEL; }

    // For a task, `earlier` is told how far back each one lies that it waits for.
    template <class Visit> Entry next(Visit earlier) {
        if (file.get_size() - (end - at) > WINDOW) file.shrink_by(WINDOW, false);
        Entry entry;
        entry.type = Type(number());
        if (entry.type == WAIT) entry.count = number();
        else entry.name = entry.type == LAUNCH ? numbers[number()].second : numbers[number()].first;
        if (entry.type >= KERNEL) {
            entry.priority = number(), entry.count = number(), entry.flops = number(), entry.bytes = number();
            for (size_t left = number(); left > 0; left--) earlier(number());
        }
        read_names();
        return entry;
    }
};
