// Replays the task graphs of a dry run on SimGrid, and prints how long they take and what bounds them.
//
//     replay FOLDER RANKS NAME key=value...
//
// scripts/simulate.py gives it the machine. dlaf/src/task/recording.rs has the format of the graphs, and
// docs/scaling.md the model. SimGrid keeps the time, and shares out the links and the GPUs. This file says
// what dlaf's runtime does: which task a free worker takes, and how far a body runs ahead. So a graph is
// read only as its body would build it, and the memory of a replay is that of the tasks in flight.

#include <algorithm>
#include <cstdio>
#include <deque>
#include <queue>
#include <unordered_map>

#include <simgrid/kernel/Timer.hpp>
#include <simgrid/s4u.hpp>

#include "graph.hpp"
#include "machine.hpp"
#include "report.hpp"

namespace s4u = simgrid::s4u;

namespace {

// A body adds so many tasks before the first of them can run.
constexpr size_t BATCH = 16;
// The share of a GPU that its critical stream gets beside the others.
constexpr double CRITICAL_WEIGHT = 10;

struct Rank;

struct Task : Entry {
    Rank* rank;
    uint32_t number, waiting = 0;
    uint8_t stage;
    bool done = false;
    // Where its step counts it.
    size_t* unfinished;
    // When it could end if there were a core, a GPU and a link for every task.
    double earliest;
    std::vector<Task*> followers;

    bool is_on_gpu() const { return type == LAUNCH; }
};

// Something that takes a while on a worker, a stream or a link.
struct Job {
    uint64_t order;
    Label label;
    double seconds;
    std::function<void()> then;

    bool operator<(const Job& other) const { return order > other.order; }
};

// Some workers, or a stream. On a SimGrid host, its jobs share that with those of other streams.
struct Lane {
    int free = 1;
    s4u::Host* shared = nullptr;
    double weight = 1;
    std::priority_queue<Job> ready;
};

struct Step {
    size_t unfinished = 0;
    uint32_t end = 0;
};

struct Rank {
    uint32_t number;
    Graph graph;
    Lane workers, executor, critical, bulk, uploads, downloads;
    // The tasks from `first` on. All before them are known to the body to have ended.
    std::deque<Task> tasks;
    uint32_t first = 0;
    std::deque<Step> steps{1};
    // How many closed steps the body lets stay unfinished, while it waits.
    std::optional<size_t> patience;
    double earliest = 0;
    uint8_t stage = 0;
    bool has_ended = false;

    Rank(uint32_t number, const std::string& path, Names& names) : number(number), graph(path, names) {}
};

// The two ends of a message, as far as they have been built and are ready.
struct Message {
    Task *send = nullptr, *receive = nullptr;
    int ready = 0;
};

// Those from one rank to another match in the order in which they were built.
struct Channel {
    std::deque<Message*> unmatched;
};

// A node sends one message at a time, and SimGrid shares its link among those that it receives.
struct Node {
    s4u::Host* host;
    std::deque<Message*> outgoing;
};

class Replay {
    const Machine& machine;
    Report& report;
    std::deque<Rank> ranks;
    std::vector<Node> nodes;
    std::unordered_map<uint64_t, Channel> channels;
    std::unordered_map<const Task*, Message*> messages;
    std::unordered_map<const s4u::Activity*, std::pair<s4u::ActivityPtr, std::function<void()>>> running;
    const uint16_t BODY = report.names.number("building the graph"), MESSAGES = report.names.number("messages"),
                   NETWORK = report.names.number("network"), NOTICE = report.names.number("polling the GPU"),
                   UPLOAD = report.names.number("gpu upload"), DOWNLOAD = report.names.number("gpu download");

    // Has `then` run when something that starts now has ended, and notes that on its path.
    auto ending(Label label, std::function<void()> then) {
        return [this, label, start = report.mark(), then = std::move(then)] {
            report.note(start, label);
            then();
        };
    }

    void after(double seconds, Label label, std::function<void()> then) {
        simgrid::kernel::timer::Timer::set(s4u::Engine::get_clock() + seconds, ending(label, std::move(then)));
    }

    void after(s4u::ActivityPtr activity, Label label, std::function<void()> then) {
        running[activity.get()] = {activity, ending(label, std::move(then))};
        activity->vetoable_start();
    }

    void submit(Lane& lane, Job job) {
        lane.ready.push(std::move(job));
        dispatch(lane);
    }

    void dispatch(Lane& lane) {
        for (; lane.free > 0 && !lane.ready.empty(); lane.free--) {
            Job job = std::move(const_cast<Job&>(lane.ready.top()));
            lane.ready.pop();
            // What the job releases may be more urgent than all that waits.
            auto then = [this, &lane, then = std::move(job.then)] {
                then();
                lane.free++;
                dispatch(lane);
            };
            if (!lane.shared) {
                after(job.seconds, job.label, std::move(then));
                continue;
            }
            s4u::ExecPtr work = s4u::Exec::init()->set_flops_amount(job.seconds)->set_priority(lane.weight);
            running[work.get()] = {work, ending(job.label, std::move(then))};
            work->set_host(lane.shared)->vetoable_start();
        }
    }

    // The body goes on until it has to wait. It runs on a worker, before all tasks.
    void build(Rank& rank) {
        std::vector<Entry> batch;
        while (batch.size() < BATCH && rank.graph.has_task()) batch.push_back(rank.graph.next());
        if (!batch.empty()) {
            const double seconds = machine.task * batch.size();
            return submit(rank.workers, {0, {BODY, rank.stage}, seconds, [this, &rank, batch = std::move(batch)] {
                for (const Entry& entry : batch) add(rank, entry);
                build(rank);
            }});
        }
        rank.has_ended = rank.graph.has_ended();
        const Entry entry = rank.has_ended ? Entry{} : rank.graph.next();
        if (entry.type == STAGE) {
            rank.stage = report.stage(entry.name);
            return build(rank);
        }
        const uint32_t end = rank.first + rank.tasks.size();
        if (end > (rank.steps.size() > 1 ? rank.steps.end()[-2].end : rank.first)) {
            rank.steps.back().end = end;
            rank.steps.emplace_back();
        }
        rank.patience = entry.count;
        look_ahead(rank);
    }

    // Lets a waiting body go on if its oldest steps have ended.
    void look_ahead(Rank& rank) {
        for (; rank.steps.size() > *rank.patience + 1; rank.steps.pop_front()) {
            if (rank.steps.front().unfinished > 0) return;
            for (; rank.first < rank.steps.front().end; rank.first++, rank.tasks.pop_front())
                rank.earliest = std::max(rank.earliest, rank.tasks.front().earliest);
        }
        rank.patience.reset();
        // The task that has let it go is gone now, so the body does not run inside that task's end.
        if (!rank.has_ended) after(0, {BODY, rank.stage}, [this, &rank] { build(rank); });
    }

    void add(Rank& rank, const Entry& entry) {
        const uint32_t number = rank.first + rank.tasks.size();
        size_t& unfinished = rank.steps.back().unfinished;
        Task& task = rank.tasks.emplace_back(Task{entry, &rank, number, 0, rank.stage, false, &unfinished, rank.earliest, {}});
        unfinished++;
        report.count(task);
        for (uint32_t k = 0; k < entry.earlier_count; k++) {
            if (entry.earlier[k] < rank.first) continue;
            Task& earlier = rank.tasks[entry.earlier[k] - rank.first];
            if (earlier.done) task.earliest = std::max(task.earliest, earlier.earliest);
            else earlier.followers.push_back(&task), task.waiting++;
        }
        if (task.type == SEND || task.type == RECEIVE) match(task);
        if (task.waiting == 0) start(task);
    }

    void match(Task& task) {
        const bool sends = task.type == SEND;
        const uint64_t own = task.rank->number, peer = task.count;
        auto& unmatched = channels[sends ? own << 32 | peer : peer << 32 | own].unmatched;
        Message* message = unmatched.empty() ? nullptr : unmatched.front();
        if (message && !(sends ? message->send : message->receive)) unmatched.pop_front();
        else unmatched.push_back(message = new Message);
        (sends ? message->send : message->receive) = &task;
        messages[&task] = message;
    }

    void start(Task& task) {
        Rank& rank = *task.rank;
        const uint64_t order = uint64_t{task.priority} << 32 | task.number;
        const auto run = [&](Lane& lane, double seconds) {
            task.earliest += seconds;
            submit(lane, {order, {task.name, task.stage}, seconds, [this, &task] { finish(task); }});
        };
        const double transfer = machine.launch + task.bytes / machine.host_link;
        if (task.type == KERNEL) return run(rank.workers, machine.on_core(task));
        if (task.name == UPLOAD) return run(rank.uploads, transfer);
        if (task.name == DOWNLOAD) return run(rank.downloads, transfer);
        if (task.type == LAUNCH) return run(task.priority < 2 ? rank.critical : rank.bulk, machine.on_gpu(task));
        Message* message = messages.extract(&task).mapped();
        if (task.type == RECEIVE) return post(message);
        submit(rank.workers, {order, {MESSAGES, task.stage}, machine.message, [this, message] { post(message); }});
    }

    Node& node_of(const Task* task) { return nodes[task->rank->number / machine.ranks_per_node]; }

    // A message moves once both its ends are ready.
    void post(Message* message) {
        if (++message->ready < 2) return;
        if (message->send->bytes != message->receive->bytes) fail("the two ends of a message differ in length");
        Node& node = node_of(message->send);
        if (&node == &node_of(message->receive)) return arrive(message, 0, machine.shared_memory);
        node.outgoing.push_back(message);
        if (node.outgoing.size() == 1) transmit(node);
    }

    void transmit(Node& node) {
        Message* message = node.outgoing.front();
        const Label label = {NETWORK, message->send->stage};
        s4u::CommPtr flow = s4u::Comm::sendto_init()->set_payload_size(std::max(message->send->bytes, 1.0F));
        running[flow.get()] = {flow, ending(label, [this, &node, message, label] {
            node.outgoing.pop_front();
            if (!node.outgoing.empty()) transmit(node);
            const double seconds = machine.latency + message->send->bytes / machine.bandwidth;
            after(machine.latency, label, [this, message, seconds] { arrive(message, seconds, machine.copy); });
        })};
        flow->set_source(node.host)->set_destination(node_of(message->receive).host);
    }

    // If the bytes have to be copied at some rate, that keeps a core of the receiver from its tasks.
    void arrive(Message* message, double on_the_way, std::optional<double> copy) {
        Task &send = *message->send, &receive = *message->receive;
        delete message;
        const double seconds = machine.message + (copy ? send.bytes / *copy : 0);
        send.earliest = receive.earliest = std::max(send.earliest + machine.message, receive.earliest) + on_the_way + seconds;
        Lane& lane = copy ? receive.rank->workers : receive.rank->executor;
        submit(lane, {receive.number, {MESSAGES, receive.stage}, seconds, [this, &send, &receive] {
            finish(send);
            finish(receive);
        }});
    }

    void finish(Task& task) {
        task.done = true;
        report.end_of(task.stage, task.earliest);
        for (Task* follower : task.followers) {
            const auto release = [this, follower] {
                if (--follower->waiting == 0) start(*follower);
            };
            // Streams wait for each other, but the host has to find out that a launch has ended.
            const double delay = task.is_on_gpu() && !follower->is_on_gpu() ? machine.notice : 0;
            follower->earliest = std::max(follower->earliest, task.earliest + delay);
            if (delay > 0) after(delay, {NOTICE, task.stage}, release);
            else release();
        }
        Rank& rank = *task.rank;
        if (--*task.unfinished == 0 && rank.patience) look_ahead(rank);
    }

public:
    Replay(const Machine& machine, Report& report, const std::string& folder, uint32_t count)
        : machine(machine), report(report) {
        s4u::NetZone* zone = s4u::create_star_zone("cluster");
        std::vector<s4u::LinkInRoute> backbone;
        if (machine.backbone) backbone.emplace_back(zone->create_link("backbone", *machine.backbone)->seal());
        for (uint32_t number = 0; number < count; number++) {
            const std::string name = std::to_string(number);
            Rank& rank = ranks.emplace_back(number, folder + "/" + name, report.names);
            rank.workers.free = machine.cores;
            // Its speed is 1, so work is counted in seconds.
            if (machine.has_gpu) rank.critical.shared = rank.bulk.shared = zone->create_host("gpu " + name, 1.0)->seal();
            rank.critical.weight = CRITICAL_WEIGHT;
            if (number % machine.ranks_per_node > 0) continue;
            s4u::Host* host = zone->create_host("node " + name, 1.0)->seal();
            const s4u::Link* link = zone->create_split_duplex_link("link " + name, machine.bandwidth)->seal();
            std::vector<s4u::LinkInRoute> route = {{link, s4u::LinkInRoute::Direction::UP}};
            route.insert(route.end(), backbone.begin(), backbone.end());
            zone->add_route(host->get_netpoint(), nullptr, nullptr, nullptr, route, true);
            nodes.push_back({host, {}});
        }
        zone->seal();
    }

    void run(const s4u::Engine& engine) {
        s4u::Activity::on_completion_cb([this](const s4u::Activity& activity) {
            // SimGrid still uses the activity when this returns, so the next steps come after that.
            after(0, {}, [ended = running.extract(&activity).mapped()] { ended.second(); });
        });
        for (Rank& rank : ranks) after(0, {BODY, 0}, [this, &rank] { build(rank); });
        engine.run();
        for (const Rank& rank : ranks)
            if (!rank.has_ended || rank.patience) fail("rank " + std::to_string(rank.number) + " never ends");
    }
};

}  // namespace

int main(int argc, char** argv) {
    s4u::Engine engine(&argc, argv);
    // Bandwidth is what the machine's file says, with no correction for TCP.
    for (const char* setting : {"network/model:CM02", "network/crosstraffic:0", "network/TCP-gamma:1e15"})
        s4u::Engine::set_config(setting);
    if (argc < 4) fail("usage: replay FOLDER RANKS NAME key=value...");
    Report report(argv[3]);
    const Machine machine({argv + 4, argv + argc}, report.names);
    Replay(machine, report, argv[1], std::stoul(argv[2])).run(engine);
    report.print(std::stoul(argv[2]));
}
