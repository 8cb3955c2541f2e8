// A machine, and how long a task takes on it. scripts/simulate.py has checked the values.
#pragma once

#include <map>
#include <optional>

#include "graph.hpp"

class Machine {
    std::map<std::string, double> values;
    // By the number of a kind's name. A kind that is not listed runs at the peak, with no steps.
    std::vector<double> shares, steps;

    std::optional<double> find(const std::string& key) const {
        const auto found = values.find(key);
        return found == values.end() ? std::nullopt : std::optional(found->second);
    }

    static std::map<std::string, double> parse(const std::vector<std::string>& settings) {
        std::map<std::string, double> values;
        for (const std::string& setting : settings)
            values[setting.substr(0, setting.find('='))] = std::stod(setting.substr(setting.find('=') + 1));
        return values;
    }

    static double of_kind(const std::vector<double>& table, const Entry& task, double otherwise) {
        return task.name < table.size() && table[task.name] > 0 ? table[task.name] : otherwise;
    }

public:
    const int cores = values.at("rank.cores"), ranks_per_node = values.at("network.ranks_per_node");
    const double peak = values.at("rank.peak"), bandwidth = values.at("network.bandwidth"),
                 latency = values.at("network.latency"), task = values.at("costs.task"),
                 message = values.at("costs.message"), memory = values.at("costs.memory"),
                 shared_memory = values.at("costs.shared_memory"), notice = values.at("costs.polling");
    const std::optional<double> backbone = find("network.backbone"), copy = find("network.copy");
    const bool has_gpu = find("gpu.products").has_value();
    const double products = find("gpu.products").value_or(1), gpu_memory = find("gpu.memory").value_or(1),
                 launch = find("gpu.launch").value_or(0), host_link = find("gpu.host_link").value_or(1);

    Machine(const std::vector<std::string>& settings, Names& names) : values(parse(settings)) {
        const auto fill = [&](std::vector<double>& table, const std::string& section, const std::string& device) {
            for (const auto& [key, value] : values) {
                if (key.rfind(section, 0) != 0) continue;
                const size_t number = names.number(device + key.substr(section.size()));
                table.resize(std::max(table.size(), number + 1));
                table[number] = value;
            }
        };
        fill(shares, "shares.", "");
        fill(shares, "gpu shares.", "gpu ");
        fill(steps, "gpu steps.", "gpu ");
    }

    // The shares were measured with whatever a kernel spends on memory.
    double on_core(const Entry& task) const {
        return task.flops > 0 ? task.flops / (peak * of_kind(shares, task, 1)) : task.bytes / memory;
    }

    double on_gpu(const Entry& task) const {
        const double work = task.flops / (products * of_kind(shares, task, 1)) + task.bytes / gpu_memory;
        return launch + std::max(work, task.count * of_kind(steps, task, 0));
    }
};
