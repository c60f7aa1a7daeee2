/* Host threads play the waves of a kernel, so that the sanitizers see both ends of the ports.
 * Several workers share more files than have descriptors, and pauses make them hand the ports over.
 */
#include <hiplet/device/protocol.h>
#include <hiplet/fs.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { WAVES = 4, LANES = 16, FILES = 80, WORDS = 600, ROUNDS = 100, LAUNCHES = 2 };

#define EXPECT(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), abort()))
#define EACH(lane) for (int lane = 0; lane < LANES; lane++)

typedef struct wave {
    hl_port *port;
    int index;
    uint64_t sequence, words[LANES], answers[LANES];
} wave;

static char *slot_of(const wave *self, int lane) {
    return self->port->payload + (ptrdiff_t)lane * HL_SLOT_BYTES(LANES);
}

static uint64_t await_half(const wave *self, const hl_u64 *half) {
    uint64_t word;
    while ((word = __atomic_load_n(half, __ATOMIC_ACQUIRE)) >> 32 != self->sequence) sched_yield();
    return (uint32_t)word;
}

static void ask(wave *self) {
    const uint64_t head = (++self->sequence % 255 + 1) << HL_TAG_SHIFT | (uint64_t)(LANES - 1)
                                                                             << HL_COUNT_SHIFT;
    EACH(lane)
    __atomic_store_n(&self->port->requests[lane], head | self->words[lane], __ATOMIC_RELEASE);
    EACH(lane) {
        const hl_u64 *reply = self->port->replies[lane];
        self->answers[lane] = await_half(self, reply) | await_half(self, reply + 1) << 32;
        self->words[lane] = 0;
    }
}

static void set_open(wave *self, int lane, int file, hl_u32 mode) {
    const int length = sprintf(slot_of(self, lane), "%d", file);
    self->port->commands[lane] = (hl_command){0, mode, HL_OPEN, (hl_u16)length};
}

static void act(wave *self, const uint64_t *numbers, hl_u16 operation, hl_u16 bytes,
                uint64_t expected) {
    EACH(lane)
    self->port->commands[lane] = (hl_command){0, (hl_u32)numbers[lane], operation, bytes};
    ask(self);
    EACH(lane) EXPECT(self->answers[lane] == expected);
}

static void *play(void *argument) {
    wave *self = argument;
    uint64_t logs[LANES], numbers[LANES];
    EACH(lane) set_open(self, lane, FILES, HL_MODE_APPEND);
    ask(self);
    memcpy(logs, self->answers, sizeof logs);
    for (int round = 0; round < ROUNDS; round++) {
        if (round % 25 == 24) usleep(20000);
        const int first = round * LANES + self->index, word = round * 7 % WORDS;
        EACH(lane) set_open(self, lane, (first + lane / 2 * 2) % FILES, HL_MODE_READ);
        ask(self);
        memcpy(numbers, self->answers, sizeof numbers);
        EACH(lane)
        self->words[lane] =
            UINT64_C(8) << HL_SIZE_SHIFT | numbers[lane] << HL_FILE_SHIFT | (uint64_t)word * 8;
        ask(self);
        EACH(lane)
        EXPECT(self->answers[lane] == (uint64_t)((first + lane / 2 * 2) % FILES * WORDS + word));
        act(self, numbers, HL_SIZE, 0, sizeof(int64_t) * WORDS);
        act(self, numbers, HL_CLOSE, 0, 0);

        EACH(lane) {
            const int record = (self->index * ROUNDS + round) * LANES + lane;
            memcpy(slot_of(self, lane), &record, sizeof record);
        }
        act(self, logs, HL_WRITE, sizeof(int), sizeof(int));
    }
    return NULL;
}

static FILE *open_numbered(int file, const char *mode) {
    char name[16];
    sprintf(name, "%d", file);
    FILE *opened = fopen(name, mode);
    EXPECT(opened);
    return opened;
}

static void launch(hiplet_file_system *system) {
    hiplet_file_system_handle handle;
    wave waves[WAVES];
    pthread_t threads[WAVES];
    FILE *log = open_numbered(FILES, "w+");
    EXPECT(!hiplet_file_system_begin(system, 1024, &handle));
    for (int i = 0; i < WAVES; i++) {
        waves[i] = (wave){&handle.ports[5 * i], i};
        EXPECT(!pthread_create(&threads[i], NULL, play, &waves[i]));
    }
    for (int i = 0; i < WAVES; i++) pthread_join(threads[i], NULL);
    EXPECT(!hiplet_file_system_end(system));

    char seen[WAVES * ROUNDS * LANES] = {0};
    for (int record; fread(&record, sizeof record, 1, log);) {
        EXPECT(record >= 0 && record < (int)sizeof seen && !seen[record]);
        seen[record] = 1;
    }
    EXPECT(!memchr(seen, 0, sizeof seen));
    fclose(log);
}

int main(void) {
    mkdir("served", 0777);
    EXPECT(!chdir("served"));
    for (int file = 0; file < FILES; file++) {
        FILE *out = open_numbered(file, "w");
        for (int64_t word = 0; word < WORDS; word++)
            fwrite(&(int64_t){file * WORDS + word}, sizeof word, 1, out);
        EXPECT(!fclose(out));
    }
    hiplet_context_options eight;
    hiplet_fs_options writable;
    hiplet_context *context;
    hiplet_file_system *system;
    hiplet_context_defaults(&eight, sizeof eight);
    hiplet_fs_defaults(&writable, sizeof writable);
    eight.threads = 8;
    writable.writable = 1;
    EXPECT(!hiplet_context_create("cpu", &eight, &context));
    EXPECT(!hiplet_file_system_create(context, ".", &writable, &system));
    for (int i = 0; i < LAUNCHES; i++) launch(system);
    hiplet_file_system_destroy(system);
    hiplet_context_destroy(context);
    return 0;
}
