// Replays the task graphs of a dry run on SimGrid, and prints how long they take and what bounds them.
//
//     replay FOLDER RANKS NAME key=value...
//
// scripts/simulate.py gives it the machine. dlaf/src/task/recording.rs has the format of the graphs, and
// docs/scaling.md the model. SimGrid keeps the time, and shares out the links and the GPUs. This file says
// what dlaf's runtime does: which task a free worker takes, and how far a body runs ahead. So a graph is
// read only as its body would build it. Of a task that has ended, only its place on a path to
// something that goes on is kept.

#include <algorithm>
#include <cstdio>
#include <deque>
#include <queue>
#include <unordered_map>

#include <boost/container/small_vector.hpp>
#include <simgrid/kernel/Timer.hpp>
#include <simgrid/s4u.hpp>

#include "graph.hpp"
#include "machine.hpp"
#include "report.hpp"

namespace s4u = simgrid::s4u;

namespace {

// A body adds so many tasks before the first of them can run.
constexpr int BATCH = 16;
// The share of a GPU that its critical stream gets beside the others.
constexpr double CRITICAL_WEIGHT = 10;

class Replay;
struct Rank;
struct Message;

struct Task : Entry {
    Rank* rank = nullptr;
    uint32_t number = 0;
    // For earlier tasks, and for the body.
    uint32_t waiting = 1;
    uint8_t stage = 0;
    bool done = false;
    // Where its step counts it.
    size_t* unfinished = nullptr;
    // When it could end if there were a core, a GPU and a link for every task.
    double earliest = 0;
    Message* message = nullptr;
    boost::container::small_vector<Task*, 2> followers;

    bool is_on_gpu() const { return type == LAUNCH; }
};

// What happens when something has ended. There are far too many for each to be an allocated closure.
struct Sequel {
    void (*call)(Replay&, void*);
    void* subject;
};

template <auto method, class Subject> Sequel then(Subject& subject) {
    return {[](Replay& replay, void* subject) { (replay.*method)(*static_cast<Subject*>(subject)); }, &subject};
}

// Something that takes a while on a worker or a stream.
struct Job {
    uint64_t order;
    Label label;
    double seconds;
    Sequel sequel;

    bool operator<(const Job& other) const { return order > other.order; }
};

// Some workers, or a stream. On a SimGrid host, its jobs share that with those of other streams.
struct Resource {
    int free = 1;
    s4u::Host* shared = nullptr;
    double weight = 1;
    std::priority_queue<Job> ready;
};

// Something that is taking its time, perhaps in a resource or as an activity of SimGrid's.
struct Ongoing {
    Report::Mark start;
    Label label;
    Sequel sequel;
    Resource* resource = nullptr;
    s4u::ActivityPtr activity = nullptr;
};

struct Step {
    size_t unfinished = 0;
    uint32_t end = 0;
};

struct Rank {
    uint32_t number;
    Graph graph;
    Resource workers, executor, critical, bulk, uploads, downloads;
    // The tasks from `first` on. All before them are known to the body to have ended.
    std::deque<Task> tasks;
    uint32_t first = 0;
    std::deque<Step> steps{1};
    // The last so many are still being added by the body, and cannot start.
    int batch = 0;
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
    // The next between the same ranks, while both lack an end.
    Message* next = nullptr;
};

// Those from one rank to another match in the order in which they were built.
struct Channel {
    Message *first = nullptr, *last = nullptr;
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
    const uint16_t BODY = report.names.number("building the graph"), MESSAGES = report.names.number("messages"),
                   NETWORK = report.names.number("network"), NOTICE = report.names.number("polling the GPU"),
                   UPLOAD = report.names.number("gpu upload"), DOWNLOAD = report.names.number("gpu download");

    void end_after(double seconds, Ongoing* ongoing) {
        simgrid::kernel::timer::Timer::set(s4u::Engine::get_clock() + seconds, [this, ongoing] {
            const std::unique_ptr<Ongoing> ended(ongoing);
            report.note(ended->start, ended->label);
            // What this releases may be more urgent than all that waits in the resource.
            ended->sequel.call(*this, ended->sequel.subject);
            if (ended->resource) ended->resource->free++, dispatch(*ended->resource);
        });
    }

    void after(double seconds, Label label, Sequel sequel) { end_after(seconds, new Ongoing{report.mark(), label, sequel}); }

    void submit(Resource& resource, const Job& job) {
        resource.ready.push(job);
        dispatch(resource);
    }

    void dispatch(Resource& resource) {
        for (; resource.free > 0 && !resource.ready.empty(); resource.free--, resource.ready.pop()) {
            const Job& job = resource.ready.top();
            auto* ongoing = new Ongoing{report.mark(), job.label, job.sequel, &resource};
            if (!resource.shared) {
                end_after(job.seconds, ongoing);
                continue;
            }
            s4u::ExecPtr work = s4u::Exec::init()->set_flops_amount(job.seconds)->set_priority(resource.weight);
            (ongoing->activity = work)->set_data(ongoing);
            work->set_host(resource.shared)->vetoable_start();
        }
    }

    // The body goes on until it has to wait. It runs on a worker, before all tasks.
    void build(Rank& rank) {
        for (; rank.batch > 0; rank.batch--) release(rank.tasks.end()[-rank.batch]);
        for (; rank.batch < BATCH && rank.graph.has_task(); rank.batch++) add(rank);
        if (rank.batch > 0)
            return submit(rank.workers, {0, {BODY, rank.stage}, machine.task * rank.batch, then<&Replay::build>(rank)});
        rank.has_ended = rank.graph.has_ended();
        const Entry entry = rank.has_ended ? Entry{} : rank.graph.next([](size_t) {});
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
        if (!rank.has_ended) after(0, {BODY, rank.stage}, then<&Replay::build>(rank));
    }

    void add(Rank& rank) {
        Task& task = rank.tasks.emplace_back();
        task.rank = &rank, task.number = rank.first + rank.tasks.size() - 1;
        task.stage = rank.stage, task.earliest = rank.earliest;
        task.unfinished = &rank.steps.back().unfinished;
        ++*task.unfinished;
        static_cast<Entry&>(task) = rank.graph.next([&](size_t back) {
            if (back >= rank.tasks.size()) return;
            Task& earlier = rank.tasks.end()[-1 - ptrdiff_t(back)];
            if (earlier.done) task.earliest = std::max(task.earliest, earlier.earliest);
            else earlier.followers.push_back(&task), task.waiting++;
        });
        report.count(task);
        if (task.type == SEND || task.type == RECEIVE) match(task);
    }

    void match(Task& task) {
        const bool sends = task.type == SEND;
        const uint64_t own = task.rank->number, peer = task.count;
        Channel& channel = channels[sends ? own << 32 | peer : peer << 32 | own];
        if (channel.first && !(sends ? channel.first->send : channel.first->receive)) {
            task.message = std::exchange(channel.first, channel.first->next);
        } else {
            task.message = new Message;
            (channel.first ? channel.last->next : channel.first) = task.message;
            channel.last = task.message;
        }
        (sends ? task.message->send : task.message->receive) = &task;
    }

    void start(Task& task) {
        Rank& rank = *task.rank;
        const uint64_t order = uint64_t{task.priority} << 32 | task.number;
        const auto run = [&](Resource& resource, double seconds) {
            task.earliest += seconds;
            submit(resource, {order, {task.name, task.stage}, seconds, then<&Replay::finish>(task)});
        };
        const double transfer = machine.launch + task.bytes / machine.host_link;
        if (task.type == KERNEL) return run(rank.workers, machine.on_core(task));
        if (task.name == UPLOAD) return run(rank.uploads, transfer);
        if (task.name == DOWNLOAD) return run(rank.downloads, transfer);
        if (task.type == LAUNCH) return run(task.priority < 2 ? rank.critical : rank.bulk, machine.on_gpu(task));
        if (task.type == RECEIVE) return post(*task.message);
        submit(rank.workers, {order, {MESSAGES, task.stage}, machine.message, then<&Replay::post>(*task.message)});
    }

    Node& node_of(const Task* task) { return nodes[task->rank->number / machine.ranks_per_node]; }

    // A message moves once both its ends are ready.
    void post(Message& message) {
        if (++message.ready < 2) return;
        if (message.send->bytes != message.receive->bytes) fail("the two ends of a message differ in length");
        Node& node = node_of(message.send);
        if (&node == &node_of(message.receive)) return arrive(message);
        node.outgoing.push_back(&message);
        if (node.outgoing.size() == 1) transmit(node);
    }

    void transmit(Node& node) {
        const Message& message = *node.outgoing.front();
        s4u::CommPtr flow = s4u::Comm::sendto_init()->set_payload_size(std::max(message.send->bytes, 1.0F));
        flow->set_data(new Ongoing{report.mark(), {NETWORK, message.send->stage}, then<&Replay::leave>(node), nullptr, flow});
        flow->set_source(node.host)->set_destination(node_of(message.receive).host);
    }

    void leave(Node& node) {
        Message& message = *node.outgoing.front();
        node.outgoing.pop_front();
        if (!node.outgoing.empty()) transmit(node);
        after(machine.latency, {NETWORK, message.send->stage}, then<&Replay::arrive>(message));
    }

    // If the bytes have to be copied at some rate, that keeps a core of the receiver from its tasks.
    void arrive(Message& message) {
        Task &send = *message.send, &receive = *message.receive;
        const bool is_near = &node_of(&send) == &node_of(&receive);
        const std::optional<double> copy = is_near ? machine.shared_memory : machine.copy;
        const double seconds = machine.message + (copy ? send.bytes / *copy : 0);
        const double on_the_way = is_near ? 0 : machine.latency + send.bytes / machine.bandwidth;
        send.earliest = receive.earliest = std::max(send.earliest + machine.message, receive.earliest) + on_the_way + seconds;
        Resource& resource = copy ? receive.rank->workers : receive.rank->executor;
        submit(resource, {receive.number, {MESSAGES, receive.stage}, seconds, then<&Replay::deliver>(message)});
    }

    void deliver(Message& message) {
        finish(*message.send);
        finish(*message.receive);
        delete &message;
    }

    void release(Task& task) {
        if (--task.waiting == 0) start(task);
    }

    void finish(Task& task) {
        task.done = true;
        report.end_of(task.stage, task.earliest);
        for (Task* follower : task.followers) {
            // Streams wait for each other, but the host has to find out that a launch has ended.
            const double delay = task.is_on_gpu() && !follower->is_on_gpu() ? machine.notice : 0;
            follower->earliest = std::max(follower->earliest, task.earliest + delay);
            if (delay > 0) after(delay, {NOTICE, task.stage}, then<&Replay::release>(*follower));
            else release(*follower);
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
            end_after(0, activity.get_data<Ongoing>());
        });
        for (Rank& rank : ranks) after(0, {BODY, 0}, then<&Replay::build>(rank));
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
