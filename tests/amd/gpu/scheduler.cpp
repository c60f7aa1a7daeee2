// Runs a launch's waves, in as awkward an order as hardware is free to choose. Blocks start out of
// order, only a few are resident, and a wave drawn at random runs for a random while.
#include "gpu/chip.hpp"
#include "gpu/launch.hpp"

#include <numeric>
#include <random>
#include <thread>
#include <utility>

namespace amdsim {
namespace {

constexpr int LONGEST_TURN = 1024; // instructions

// While waves sleep on the host, the interpreter leaves it the core.
constexpr int SLEEPS_BEFORE_NAP = 64;
constexpr std::chrono::microseconds NAP(20);

struct Block {
    u64 index;
    std::vector<std::unique_ptr<Wave>> waves;
    std::vector<char> lds;
    int live, at_barrier;
};

class Scheduler {
  public:
    Scheduler(Launch &launch, std::span<Block> resident, std::minstd_rand &random)
        : launch(launch), resident(resident), random(random), memory(launch.device()),
          blocks(launch.shape.blocks()), next_block(random() % blocks) {
        do block_step = 1 + random() % blocks;
        while (std::gcd(block_step, blocks) != 1);
    }

    void run() {
        for (Block &block : resident) start(block);
        while (!ready.empty()) {
            const size_t drawn = random() % ready.size();
            const auto [block, wave] = ready[drawn];
            take_turn(*block, *wave);
            if (wave->state == Wave::RUNNING) continue;
            ready[drawn] = ready.back();
            ready.pop_back();
            stopped(*block, *wave);
        }
    }

  private:
    void start(Block &block) {
        if (started == blocks) return;
        started++;
        block.index = next_block = (next_block + block_step) % blocks;
        block.lds.assign(launch.lds_bytes(), RUBBISH);
        block.live = launch.waves_per_block(), block.at_barrier = 0;
        for (int n = 0; n < block.live; n++) {
            if (n == std::ssize(block.waves))
                block.waves.push_back(std::make_unique_for_overwrite<Wave>());
            Wave &wave = *block.waves[n];
            launch.start(wave, block.index, n);
            wave.lds = block.lds, wave.memory = &memory, wave.watchdog = &watchdog;
            ready.emplace_back(&block, &wave);
        }
    }

    // A barrier waits only for the waves that have not ended.
    void stopped(Block &block, const Wave &wave) {
        if (wave.state == Wave::AT_BARRIER) {
            block.at_barrier++;
        } else {
            watchdog.progress();
            if (!--block.live) return start(block);
        }
        if (block.at_barrier < block.live) return;
        block.at_barrier = 0;
        for (const auto &other : std::span(block.waves).first(launch.waves_per_block()))
            if (other->state == Wave::AT_BARRIER) {
                other->state = Wave::RUNNING;
                ready.emplace_back(&block, other.get());
            }
    }

    void take_turn(const Block &block, Wave &wave) {
        const CodeObject &code = launch.module->code;
        const u64 base = (*launch.module->image)->address;
        const int length = 1 + int(random() % LONGEST_TURN);
        const Instruction *instruction = nullptr;
        u64 offset = 0;
        try {
            int steps = 0;
            for (; steps < length && wave.state == Wave::RUNNING; steps++) {
                instruction = nullptr; // in case it can't be decoded
                instruction = &code.instruction_at(offset = wave.pc - base);
                wave.pc += instruction->bytes;
                (wave.indexing ? run_indexed : instruction->run)(wave, *instruction);
            }
            watchdog.ran(steps);
            keep_watch(wave);
        } catch (const Fault &problem) {
            const Dim3 id = launch.block_id(block.index);
            const std::string text = instruction ? ", in `" + instruction->text + "`" : "";
            fault("%s%s at %#lx, in block (%u, %u, %u)", problem.what(), text.c_str(), offset,
                  id[0], id[1], id[2]);
        }
    }

    // The host may take any time to answer, so a wave that looks at its memory has not hung.
    void keep_watch(Wave &wave) {
        const bool reached_host = std::exchange(memory.reached_host, false);
        if (wave.state == Wave::ASLEEP) {
            wave.state = Wave::RUNNING;
            watchdog.polled();
            if (launch.hostcalls && launch.hostcalls->serve()) watchdog.progress();
            if (reached_host && ++sleeps % SLEEPS_BEFORE_NAP == 0) std::this_thread::sleep_for(NAP);
        }
        if (reached_host) watchdog.progress();
        if (watchdog.expired()) fault("the launch has hung: its waves go on, and change no memory");
    }

    Launch &launch;
    std::span<Block> resident;
    std::minstd_rand &random;
    MemoryView memory;
    Watchdog watchdog;
    std::vector<std::pair<Block *, Wave *>> ready;
    u64 blocks, next_block, block_step, started = 0, sleeps = 0;
};

u32 seed() {
    const char *const setting = getenv("AMDSIM_SEED");
    return setting ? u32(atol(setting)) : 1;
}

} // namespace

void run(Launch &launch) {
    // A stream has a thread of its own, and keeps these from launch to launch.
    thread_local std::array<Block, PROCESSORS * MAX_BLOCKS_PER_PROCESSOR> blocks;
    thread_local std::minstd_rand random(seed());

    const Shape &shape = launch.shape;
    const int each =
        blocks_per_processor(launch.kernel, int(shape.threads()), shape.dynamic_lds_bytes);
    try {
        if (!each) fault("a block needs more than a processor has");
        Scheduler(launch, std::span(blocks).first(each * PROCESSORS), random).run();
    } catch (const Fault &problem) {
        fault("%s: %s", launch.kernel.name.c_str(), problem.what());
    }
}

} // namespace amdsim
