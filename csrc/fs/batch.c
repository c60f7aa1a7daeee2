/* Commands and paths are copied before they are checked: a wild kernel could change them. */
#include "fs/batch.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

/* These depend on the host, not on the chip, and were tuned on 16 cores. */
enum { ROWS_AHEAD = 4, FETCHED_BYTES = 8 * HL_LINE_BYTES };

/* A batch that took this long went to the disk. The next asks for all its pages at once. */
static const double COLD_SECONDS = 500e-6;

typedef struct request {
    hl_command command;
    hl_slot slot;
    hl_open_file *file; /* null unless the command names one that is open */
    const char *source; /* null unless it reads what is mapped */
    int64_t answer;
    bool is_well_formed, is_waiting;
} request;

void hl_session_fail(hl_session *self, hiplet_status status, int number, const char *doing,
                     const char *what) {
    pthread_mutex_lock(&self->lock);
    if (!self->failure || (status == HIPLET_ERROR_TIMEOUT && self->failure == HIPLET_ERROR_IO)) {
        self->failure = status;
        self->failure_errno = number;
        snprintf(self->message, sizeof self->message, "a kernel could not %s %s: %s", doing, what,
                 strerror(number));
    }
    pthread_mutex_unlock(&self->lock);
}

/* ---- Keeping count. Only its own thread changes a meter. ---- */

static void add_to(_Atomic int64_t *total, int64_t more) {
    atomic_store_explicit(total, *total + more, memory_order_relaxed);
}

/* Ends a spell of work, if any, and perhaps begins the next. Each has the whole timeout. */
static double clock_in(hl_responder *self, bool is_busy) {
    hl_meter *meter = self->meter;
    const double now = hl_seconds(), since = meter->busy_since;
    atomic_store_explicit(&meter->busy_since, is_busy ? now : 0, memory_order_relaxed);
    if (since != 0)
        atomic_store_explicit(&meter->busy_seconds, meter->busy_seconds + (now - since),
                              memory_order_relaxed);
    return self->finished = now;
}

static void note_failure(hl_responder *self, int operation, int64_t outcome, const char *what) {
    static const char *const verbs[] = {"use",   "read",    "open",  "close", "read",
                                        "write", "measure", "flush", "call"};
    hl_session_fail(self->session, operation == HL_CALL ? HIPLET_ERROR_CALLBACK : HIPLET_ERROR_IO,
                    (int)-outcome, verbs[operation > HL_CALL ? HL_IDLE : operation], what);
}

/* ---- Finding what to read ---- */

static hl_open_file *open_file(hl_files *files, hl_u32 number) {
    hl_open_file *file = files ? hl_files_find(files, number) : NULL;
    return file && file->opens ? file : NULL;
}

/* A core is bound by the misses that it keeps in flight. Touching all of a batch's rows first
 * overlaps their page walks, or on a cold file their reads from the disk. */
static void touch_row(const hl_responder *self, const char *row, int bytes) {
    if (!row) return;
    __builtin_prefetch(row, 0, 2);
    if (!self->cold) return;
    const size_t lead = (uintptr_t)row % (size_t)getpagesize();
    madvise((void *)(row - lead), lead + (size_t)bytes, MADV_WILLNEED);
}

/* ---- Peeks: reads of up to 8 bytes, whose request and answer are a word each ---- */

static int bytes_of_peek(uint64_t word) {
    return (int)hl_min((int64_t)(word >> HL_SIZE_SHIFT & 15), sizeof word);
}

static int64_t low_bits(uint64_t word, int count) {
    return (int64_t)(word & ((UINT64_C(1) << count) - 1));
}

static uint64_t word_at(const char *source, int bytes) {
    uint64_t word = 0;
    if (bytes == sizeof word)
        memcpy(&word, source, sizeof word);
    else if (bytes == sizeof(uint32_t))
        memcpy(&word, source, sizeof(uint32_t));
    else
        memcpy(&word, source, (size_t)bytes);
    return word;
}

/* A table that has been cut short is noticed when the launch ends. These return the bytes read. */
static int64_t peek_table(hl_responder *self, const uint64_t *words, int count, uint64_t *answers) {
    const hl_mapping *table = self->session->service.table;
    const char *sources[HL_PORT_SLOTS];
    int64_t total = 0;
    for (int i = 0; i < count; i++) {
        const int bytes = bytes_of_peek(words[i]);
        sources[i] = hl_mapping_find(table, low_bits(words[i], HL_SIZE_SHIFT), bytes);
        touch_row(self, sources[i], bytes);
    }
    for (int i = 0; i < count; i++) {
        const int bytes = bytes_of_peek(words[i]);
        answers[i] = sources[i] ? word_at(sources[i], bytes) : 0;
        total += sources[i] ? bytes : 0;
        if (!sources[i]) note_failure(self, HL_READ_TABLE, -EINVAL, "the file array");
    }
    return total;
}

static int64_t peek_files(hl_responder *self, const uint64_t *words, int count, uint64_t *answers) {
    const hl_session *session = self->session;
    hl_open_file *files[HL_PORT_SLOTS];
    const char *sources[HL_PORT_SLOTS];
    int64_t total = 0;
    for (int i = 0; i < count; i++) {
        const int64_t number = low_bits(words[i], HL_SIZE_SHIFT) >> HL_FILE_SHIFT;
        files[i] = i && files[i - 1] && files[i - 1]->number == number
                       ? files[i - 1]
                       : open_file(session->files, (hl_u32)number);
        sources[i] =
            files[i] ? hl_files_locate(session->files, files[i], low_bits(words[i], HL_FILE_SHIFT),
                                       bytes_of_peek(words[i]))
                     : NULL;
    }
    for (int i = 0; i < count; i++) touch_row(self, sources[i], bytes_of_peek(words[i]));
    for (int i = 0; i < count; i++) {
        const int bytes = bytes_of_peek(words[i]);
        answers[i] = sources[i] ? word_at(sources[i], bytes) : 0;
        bool is_whole = sources[i] && hl_window_is_intact(&files[i]->window);
        if (!is_whole && files[i] && !session->stopping) {
            is_whole =
                hl_files_move(session->files, files[i], HL_READ, low_bits(words[i], HL_FILE_SHIFT),
                              (char *)&answers[i], bytes, &(int){0}) == bytes;
            clock_in(self, true);
        }
        if (!is_whole) answers[i] = HL_ASK_AGAIN;
        total += is_whole ? bytes : 0;
    }
    return total;
}

static void answer_peeks(hl_responder *self, hl_port *port, hl_u32 sequence, const uint64_t *words,
                         int count) {
    uint64_t answers[HL_PORT_SLOTS];
    add_to(&self->meter->bytes,
           (self->session->files ? peek_files : peek_table)(self, words, count, answers));
    if (self->session->stopping) return;
    for (int i = 0; i < count; i++)
        hl_slot_reply(&(hl_slot){.sequence = sequence, port->replies[i]}, answers[i]);
}

/* ---- Commands ---- */

static bool moves_data(int operation) {
    return operation == HL_READ_TABLE || operation == HL_READ || operation == HL_WRITE;
}

static void decode(request *one, hl_port *port, hl_u32 sequence, int slot, int count, int room) {
    hl_command command = port->commands[slot];
    const bool is_interleaved = moves_data(command.operation - HL_INTERLEAVED);
    if (is_interleaved) command.operation -= HL_INTERLEAVED;
    *one = (request){command,
                     {port->payload + (ptrdiff_t)slot * (is_interleaved ? HL_UNIT_BYTES : room),
                      (is_interleaved ? count : 1) * HL_UNIT_BYTES, sequence, port->replies[slot]},
                     .is_well_formed = command.bytes <= room && command.operation <= HL_CALL};
}

static void locate(const hl_session *session, request *one) {
    const hl_command *command = &one->command;
    if (!one->is_well_formed || command->operation == HL_OPEN || command->operation == HL_CALL)
        return;
    one->file = open_file(session->files, command->target);
    if (one->file && command->operation == HL_READ)
        one->source = hl_files_locate(session->files, one->file, command->offset, command->bytes);
    if (session->service.table && command->operation == HL_READ_TABLE)
        one->source = hl_mapping_find(session->service.table, command->offset, command->bytes);
}

/* The rest of a row, and the slot that it will go to, arrive while earlier rows are copied. Of the
 * interleaved slots that share lines, the first fetches them.
 * GCC drops calls to a function that only prefetches, unless it is inlined first. */
__attribute__((always_inline)) static inline void fetch_row(const request *one) {
    if (!one->source) return;
    const hl_slot *slot = &one->slot;
    const int bytes = one->command.bytes;
    const bool is_contiguous = hl_slot_is_contiguous(slot);
    for (int at = 0; at < (is_contiguous ? hl_min(bytes, FETCHED_BYTES) : bytes);
         at += HL_LINE_BYTES) {
        __builtin_prefetch(one->source + at, 0, 2);
        if (is_contiguous) __builtin_prefetch(slot->data + at, 1);
    }
    if (is_contiguous || (uintptr_t)slot->data % HL_LINE_BYTES) return;
    for (int unit = 0; unit * HL_UNIT_BYTES < bytes; unit++)
        __builtin_prefetch(slot->data + (ptrdiff_t)unit * slot->stride, 1);
}

/* False if the file has been cut short, so that a system call must find out what is left. */
static bool copy_row(request *one) {
    hl_slot_put(&one->slot, one->source, one->answer = one->command.bytes);
    return !one->file || hl_window_is_intact(&one->file->window);
}

/* Through buffers of our own, which stay good however long the function takes. */
static int64_t call_function(const hl_service *service, const hl_command *command, char *data) {
    _Alignas(16) char argument[HIPLET_HOST_CALL_BYTES], result[HIPLET_HOST_CALL_BYTES];
    size_t written = 0;
    if (command->target >= (hl_u32)service->function_count) return -ENOSYS;
    if (command->bytes > sizeof argument || (uint64_t)command->offset > sizeof result)
        return -EINVAL;
    memcpy(argument, data, command->bytes);
    const hl_host_function *function = &service->functions[command->target];
    const int error = function->call(function->user, argument, command->bytes, result,
                                     (size_t)command->offset, &written);
    if (error || written > (size_t)command->offset) return error > 0 ? -error : -EOVERFLOW;
    memcpy(data, result, written);
    return (int64_t)written;
}

/* How many requests in a row are the same as the first. Each would contend for the count of opens.
 */
static int count_alike(const request *first, int left) {
    int count = 1;
    while (count < left && !memcmp(&first[count].command, &first->command, sizeof first->command) &&
           !memcmp(first[count].slot.data, first->slot.data, first->command.bytes))
        count++;
    return count;
}

static int open_alike(hl_responder *self, request *first, int left) {
    hl_files *files = self->session->files;
    const int count = count_alike(first, left);
    char path[HL_LEAST_SLOT_BYTES + 1] = "";
    strncat(path, first->slot.data, (size_t)hl_min(first->command.bytes, HL_LEAST_SLOT_BYTES));
    const int64_t number = hl_files_open(files, path, first->command.target, count);
    const hl_open_file *file = number < 0 ? NULL : hl_files_find(files, (hl_u32)number);
    if (!file) note_failure(self, HL_OPEN, number, path);
    for (request *one = first; one < first + count; one++) {
        one->answer = number;
        if (!file || !file->cached.cache) continue;
        memcpy(one->slot.data, &file->cached, sizeof file->cached);
        one->answer |= HL_CONCERNS_CACHE;
    }
    return count;
}

/* If fewer had the file open, the rest fail in their turn. */
static int close_alike(request *first, int left) {
    const int count = count_alike(first, left), closed = hl_files_close(first->file, count);
    for (request *one = first + closed; one < first + count; one++) one->file = NULL;
    return closed;
}

static int64_t read_file(hl_responder *self, const request *one) {
    const bool is_direct = hl_slot_is_contiguous(&one->slot);
    int error;
    const int64_t bytes =
        hl_files_move(self->session->files, one->file, HL_READ, one->command.offset,
                      is_direct ? one->slot.data : self->buffer, one->command.bytes, &error);
    if (!is_direct) hl_slot_put(&one->slot, self->buffer, bytes);
    return error ? error : bytes;
}

_Static_assert(HL_SLOT_BYTES(2) <= HL_MOST_JOINED_BYTES, "a longer write's slot is contiguous");

static int64_t write_file(hl_responder *self, request *one) {
    const hl_command *command = &one->command;
    if (command->offset < 0 || command->offset > INT64_MAX - command->bytes) return -EINVAL;
    if ((one->is_waiting = command->bytes <= HL_MOST_JOINED_BYTES)) {
        self->writes[self->write_count] = (hl_write){one->file, command->offset, command->bytes,
                                                     .slot = one->slot, self->write_count};
        self->write_count++;
        return 0;
    }
    int error;
    const int64_t bytes = hl_files_move(self->session->files, one->file, HL_WRITE, command->offset,
                                        one->slot.data, command->bytes, &error);
    return error ? error : bytes;
}

static int64_t outcome_of(hl_responder *self, request *one) {
    const hl_session *session = self->session;
    if (!one->is_well_formed) return -EINVAL;
    if (one->command.operation == HL_CALL)
        return call_function(&session->service, &one->command, one->slot.data);
    if (!one->file) return session->files ? -EBADF : -EINVAL;
    switch (one->command.operation) {
    case HL_READ: return read_file(self, one);
    case HL_WRITE: return write_file(self, one);
    case HL_SIZE: return hl_files_size(session->files, one->file);
    case HL_FLUSH: return hl_files_flush(session->files, one->file);
    default: return -EINVAL;
    }
}

static void report(hl_responder *self, const request *one) {
    const hl_command *command = &one->command;
    hl_files *files = self->session->files;
    const hl_open_file *file = files ? hl_files_find(files, command->target) : NULL;
    char function[32];
    snprintf(function, sizeof function, "host function %u", command->target);
    note_failure(self, command->operation, one->answer,
                 !one->is_well_formed            ? "its port"
                 : command->operation == HL_CALL ? function
                 : !files                        ? "the file array"
                 : file                          ? file->path
                                                 : "a file that is not open");
}

/* Deals with the first of the `left` requests, and perhaps more. Returns how many. */
static int obey(hl_responder *self, request *first, int left) {
    const hl_command *command = &first->command;
    if (command->operation == HL_OPEN && first->is_well_formed && self->session->files)
        return open_alike(self, first, left);
    if (command->operation == HL_CLOSE && first->file) return close_alike(first, left);
    first->answer = outcome_of(self, first);
    if (first->answer < 0) report(self, first);
    if (first->answer > 0 && command->bytes) add_to(&self->meter->bytes, first->answer);
    return 1;
}

static void answer_commands(hl_responder *self, hl_port *port, hl_u32 sequence, int count) {
    const hl_session *session = self->session;
    const int room = HL_SLOT_BYTES(count);
    request requests[HL_PORT_SLOTS];
    for (int slot = 0; slot < count; slot++) {
        decode(&requests[slot], port, sequence, slot, count, room);
        locate(session, &requests[slot]);
    }
    for (const request *one = requests; one < requests + count; one++)
        touch_row(self, one->source, one->command.bytes);

    int64_t copied = 0;
    for (int slot = 0, ahead = 0; slot < count && !session->stopping;) {
        for (; ahead < hl_min(slot + ROWS_AHEAD + 1, count); ahead++) fetch_row(&requests[ahead]);
        request *one = &requests[slot];
        if (one->source && copy_row(one)) {
            copied += one->command.bytes;
            slot++;
        } else {
            slot += obey(self, one, count - slot);
            if (!one->is_waiting) clock_in(self, true);
        }
    }
    add_to(&self->meter->bytes, copied);
    if (session->stopping) return;
    for (const request *one = requests; one < requests + count; one++)
        if (!one->is_waiting) hl_slot_reply(&one->slot, (uint64_t)one->answer);
}

/* A batch's lanes came by one path, so they all peek or all send commands. */
void hl_answer_batch(hl_responder *self, hl_port *port, hl_u32 sequence, const uint64_t *words,
                     int count) {
    if (self->write_count + count > HL_MOST_WAITING_WRITES) hl_finish_writes(self);
    const double began = clock_in(self, true);
    add_to(&self->meter->requests, count);
    if (bytes_of_peek(words[0]))
        answer_peeks(self, port, sequence, words, count);
    else
        answer_commands(self, port, sequence, count);
    self->cold = clock_in(self, false) - began > COLD_SECONDS;
}

void hl_finish_writes(hl_responder *self) {
    const hl_session *session = self->session;
    hl_write *one = self->writes, *end = one + self->write_count;
    if (one == end) return;
    hl_sort_writes(one, self->write_count);
    self->write_count = 0;
    while (one < end && !session->stopping) {
        clock_in(self, true);
        const hl_write *next =
            one + hl_write_run(session->files, one, (int)(end - one), self->buffer);
        for (; one < next && !session->stopping; one++) {
            if (one->outcome < 0) note_failure(self, HL_WRITE, one->outcome, one->file->path);
            add_to(&self->meter->bytes, hl_max(one->outcome, 0));
            hl_slot_reply(&one->slot, (uint64_t)one->outcome);
        }
    }
    clock_in(self, false);
}
