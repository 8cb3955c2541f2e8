// What a replay has found: each stage's time, and what lies on the path to its end.
#pragma once

#include <cmath>
#include <map>

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>
#include <simgrid/s4u/Engine.hpp>

#include "graph.hpp"

// What took some time, and in which stage.
struct Label {
    uint16_t name = 0;
    uint8_t stage = 0;
};

class Report {
    // Everything starts when something else has ended: its last input, or what had its core or link.
    struct Event;
    using Cause = boost::intrusive_ptr<Event>;
    struct Event : boost::intrusive_ref_counter<Event, boost::thread_unsafe_counter> {
        Cause cause;
        Label label;
        float seconds;

        Event(Cause cause, Label label, float seconds) : cause(std::move(cause)), label(label), seconds(seconds) {}

        // A path is too long to be freed by recursion.
        ~Event() {
            while (cause && cause->use_count() == 1) cause = Cause(std::move(cause->cause));
        }
    };

    struct Stage {
        std::string name;
        double end = 0, earliest = 0;
    };

    // The event that has ended last, and so is the cause of what starts now.
    Cause current;
    std::vector<Stage> stages;
    bool has_named_stage = false;
    double kernels = 0, launches = 0, messages = 0, bytes = 0, flops = 0;

    static double now() { return simgrid::s4u::Engine::get_clock(); }

    // Three digits, with no exponent for a parser to trip on.
    static std::string seconds(double time) {
        char text[64];
        const int magnitude = time > 1e-9 ? std::floor(std::log10(time)) : 0;
        std::snprintf(text, sizeof text, "%.*fs", std::max(1, 2 - magnitude), time);
        return text;
    }

    // Its largest parts.
    std::string describe(const std::map<uint16_t, double>& path) const {
        std::multimap<double, uint16_t, std::greater<>> parts;
        double total = 0;
        for (const auto& [name, time] : path) parts.emplace(time, name), total += time;
        std::string text;
        for (const auto& [time, name] : parts)
            if (time > 0.05 * total)
                text += (text.empty() ? "" : ", ") + names[name] + " " + std::to_string(std::lround(100 * time / total)) + "%";
        return text;
    }

public:
    Names names;

    struct Mark {
        Cause cause;
        double time;
    };

    // Tasks before the first stage count towards it. If there is none, all have this name.
    explicit Report(const std::string& name) : stages{{name}} {}

    uint8_t stage(uint16_t name) {
        if (!std::exchange(has_named_stage, true)) stages[0].name = names[name];
        const auto is_it = [&](const Stage& stage) { return stage.name == names[name]; };
        if (std::none_of(stages.begin(), stages.end(), is_it)) stages.push_back({names[name]});
        return std::find_if(stages.begin(), stages.end(), is_it) - stages.begin();
    }

    Mark mark() const { return {current, now()}; }

    // Something that began at a mark has ended.
    void note(const Mark& start, Label label) {
        current = now() == start.time ? start.cause : new Event(start.cause, label, now() - start.time);
    }

    void count(const Entry& task) {
        kernels += task.type == KERNEL, launches += task.type == LAUNCH, messages += task.type == RECEIVE;
        flops += task.flops, bytes += task.type == RECEIVE ? task.bytes : 0;
    }

    void end_of(uint8_t stage, double earliest) {
        stages[stage].end = now();
        stages[stage].earliest = std::max(stages[stage].earliest, earliest);
    }

    void print(size_t ranks) const {
        std::vector<std::map<uint16_t, double>> paths(stages.size());
        std::map<uint16_t, double> whole;
        for (const Event* event = current.get(); event; event = event->cause.get()) {
            paths[event->label.stage][event->label.name] += event->seconds;
            whole[event->label.name] += event->seconds;
        }
        const char* const line = "%-28s %10s %14s   %s\n";
        std::printf(line, "stage", "time", "critical path", "bound by");
        // A stage lasts from the end of the one before, as in a real run.
        double end = 0, earliest = 0;
        for (size_t k = 0; k < stages.size(); k++) {
            const double time = std::max(stages[k].end - end, 0.0), path = std::max(stages[k].earliest - earliest, 0.0);
            std::printf(line, stages[k].name.c_str(), seconds(time).c_str(), seconds(path).c_str(), describe(paths[k]).c_str());
            end += time, earliest += path;
        }
        std::printf(line, "all", seconds(end).c_str(), seconds(earliest).c_str(), describe(whole).c_str());
        std::printf("per rank, mean: kernels %.0f, launches %.0f, flops %.3g, messages received %.0f, bytes received %.0f\n",
                    kernels / ranks, launches / ranks, flops / ranks, messages / ranks, bytes / ranks);
        std::printf("predicted %s\n", seconds(end).c_str());
    }
};
