#include "stencil/buffers.h"

static int64_t component_bytes(const hl_job *job, int c) {
    return hl_cells_of(job, job->stencil->field_of[c]) * hl_cell_bytes(job, c);
}

/* A component's part of a buffer that holds its whole field. */
static char *part_of(const hl_job *job, const void *field, int c) {
    const int before = c - hl_field_of(job->stencil, c)->first;
    return field ? (char *)field + before * component_bytes(job, c) : NULL;
}

static char *output_of(const hl_buffers *self, int c) {
    return part_of(self->job, self->box->out[self->job->stencil->field_of[c]], c);
}

/* A scratch field has no output, and takes scratch for that buffer too. */
static char *own_buffer(const hl_buffers *self, int c, bool is_output) {
    const int f = self->job->stencil->field_of[c];
    void **field = is_output ? &self->box->out[f] : &self->box->spare[f];
    if (!*field) *field = hl_scratch_bytes(self->job->call, hl_field_bytes(self->job, f));
    return part_of(self->job, *field, c);
}

static bool is_writable(const hl_buffers *self, int c) {
    const hl_box *box = self->box;
    const int f = self->job->stencil->field_of[c];
    return self->now[c] && (self->now[c] != part_of(self->job, box->in[f], c) ||
                            box->in[f] == box->out[f] || box->in[f] == box->spare[f]);
}

static const void **input_word(const hl_buffers *self, int c) { return &self->job->a.words[c].in; }
static void **output_word(const hl_buffers *self, int c) {
    return &self->job->a.words[hl_out_word(self->job->stencil, c)].out;
}

void hl_begin_buffers(hl_buffers *self, hl_job *job, hl_box *box) {
    const hiplet_stencil *stencil = job->stencil;
    self->job = job;
    self->box = box;
    for (int c = 0; c < stencil->components; c++) {
        self->now[c] = part_of(job, box->in[stencil->field_of[c]], c);
        self->partner[c] = -1;
    }
    for (int stage = 0; stage < stencil->stages; stage++)
        for (int c = 0; c < stencil->components; c++) {
            const int leader = job->analysis->stages[stage].reach[c].leader;
            if (leader < 0 || self->partner[c] >= 0 || self->partner[leader] >= 0) continue;
            self->partner[c] = (int16_t)leader;
            self->partner[leader] = (int16_t)c;
        }
}

/* One of its own that neither it nor its partner is in, or else one of the partner's. */
static void *free_buffer(const hl_buffers *self, int c, bool prefers_output) {
    const int partner = self->partner[c] < 0 ? c : self->partner[c];
    for (int choice = 0; choice < 4; choice++) {
        void *buffer = own_buffer(self, choice < 2 ? c : partner, choice % 2 != prefers_output);
        if (buffer != self->now[c] && buffer != self->now[partner] &&
            buffer != *output_word(self, partner))
            return buffer;
    }
    return NULL; /* for want of memory */
}

/* Whether the component is one of a pair that this launch could swap. */
static bool is_paired(const hl_buffers *self, const hl_turn *turn, int c) {
    const int partner = self->partner[c];
    if (partner < 0 || (turn->stage < 0 && turn->steps * self->job->stencil->stages > 1))
        return false;
    const hl_reach *reach = self->job->analysis->stages[hl_max(turn->stage, 0)].reach;
    return reach[c].leader == partner || reach[partner].leader == c;
}

/* A pair in its outputs stays there if it can swap an even number of times. Otherwise it swaps
 * between its spares, and the last step writes both outputs. */
static bool swaps(const hl_buffers *self, const hl_turn *turn, int c) {
    const int partner = self->partner[c];
    if (!is_writable(self, c) || !is_writable(self, partner)) return false;
    if (self->now[c] == output_of(self, c) && self->now[partner] == output_of(self, partner))
        return turn->steps_left % 2 == 0;
    return turn->steps_left > 1 ||
           (self->now[c] == output_of(self, partner) && self->now[partner] == output_of(self, c));
}

/* How many of the sub-steps from `first` on move a component to another buffer. */
static int moves(const hl_job *job, int c, int first) {
    int count = 0;
    for (int stage = first; stage < job->stencil->stages; stage++) {
        const hl_reach *reach = &job->analysis->stages[stage].reach[c];
        count += reach->assigned && hl_looks_around(reach, HL_PLANES) &&
                 !job->stencil->rules[stage].has_region;
    }
    return count;
}

/* A scratch field need not be written if nothing after this launch looks at it. */
static bool is_dropped(const hl_job *job, const hl_turn *turn, int c) {
    if (!job->analysis->components[c].is_scratch ||
        hl_has_bit(turn->kept, job->stencil->field_of[c]))
        return false;
    for (int stage = turn->stage + 1; turn->stage >= 0 && stage < job->stencil->stages; stage++)
        if (job->analysis->stages[stage].usage[c].reads ||
            job->analysis->stages[stage].reach[c].assigned)
            return false;
    return true;
}

static void *destination(const hl_buffers *self, const hl_turn *turn, int c) {
    const hl_job *job = self->job;
    if (is_dropped(job, turn, c)) return NULL;
    if (is_paired(self, turn, c)) {
        const bool follows = job->analysis->stages[hl_max(turn->stage, 0)].reach[c].leader >= 0;
        if (swaps(self, turn, c)) return follows ? NULL : (void *)self->now[self->partner[c]];
        return free_buffer(self, c, turn->steps_left == 1);
    }
    if (turn->stage < 0) {
        if (job->analysis->components[c].is_scratch) return own_buffer(self, c, true);
        if (turn->works_in_place && self->now[c] == output_of(self, c)) return output_of(self, c);
        return free_buffer(self, c, turn->works_in_place || turn->turns_left % 2);
    }

    const int64_t later =
        moves(job, c, turn->stage + 1) + (turn->turns_left - 1) * moves(job, c, 0);
    const bool stays = !hl_looks_around(&job->analysis->stages[turn->stage].reach[c], HL_PLANES) &&
                       is_writable(self, c) &&
                       (later || self->partner[c] >= 0 || self->now[c] == output_of(self, c));
    return stays ? (void *)self->now[c] : free_buffer(self, c, later % 2 == 0);
}

static void set_inputs(const hl_buffers *self) {
    for (int c = 0; c < self->job->stencil->components; c++) {
        *input_word(self, c) = self->now[c];
        *output_word(self, c) = NULL;
    }
}

void hl_take_turn(hl_buffers *self, const hl_turn *turn) {
    const hl_job *job = self->job;
    const int count = job->stencil->components;
    set_inputs(self);
    for (int c = 0; c < count; c++)
        if (turn->stage < 0 ? job->analysis->changes[c]
                            : job->analysis->stages[turn->stage].reach[c].assigned)
            *output_word(self, c) = destination(self, turn, c);
    for (int c = 0; c < count; c++)
        if (*output_word(self, c))
            self->now[c] = *output_word(self, c);
        else if (is_paired(self, turn, c))
            self->now[c] = *input_word(self, self->partner[c]);
}

/* A scratch field's first assignment has to give the cells outside the region their zeros. */
static bool is_assigned_before(const hl_job *job, int c, int stage) {
    while (stage--)
        if (job->analysis->stages[stage].reach[c].assigned) return true;
    return false;
}

bool hl_take_regional_turn(hl_buffers *self, const hl_turn *turn) {
    const hl_job *job = self->job;
    const hl_reach *reach = job->analysis->stages[turn->stage].reach;
    for (int c = 0; c < job->stencil->components; c++)
        if (reach[c].assigned &&
            (!is_writable(self, c) ||
             (job->analysis->components[c].is_scratch && !is_assigned_before(job, c, turn->stage))))
            return false;
    set_inputs(self);
    for (int c = 0; c < job->stencil->components; c++)
        if (reach[c].assigned)
            *output_word(self, c) = hl_looks_around(&reach[c], HL_PLANES)
                                        ? free_buffer(self, c, false)
                                        : (void *)self->now[c];
    return true;
}

void hl_turn_back(hl_buffers *self) {
    for (int c = 0; c < self->job->stencil->components; c++) {
        *input_word(self, c) = *output_word(self, c);
        *output_word(self, c) = (void *)self->now[c];
    }
}

void hl_stay_in_place(hl_buffers *self) {
    for (int c = 0; c < self->job->stencil->components; c++) {
        *input_word(self, c) = self->now[c];
        *output_word(self, c) = (void *)self->now[c];
    }
}

/* Moves `count` components that lie side by side. */
static void move(hl_buffers *self, int first, int count, char *to) {
    const hl_job *job = self->job;
    const int siblings = hl_field_of(job->stencil, first)->count;
    const int64_t bytes = component_bytes(job, first),
                  pieces = count == siblings ? 1 : job->members;
    for (int64_t i = 0; i < pieces && to; i++)
        hl_transfer(job->call, to + i * siblings * bytes,
                    (const char *)self->now[first] + i * siblings * bytes,
                    job->members / pieces * count * bytes, HL_ON_DEVICE);
    for (int i = 0; i < count; i++) self->now[first + i] = to ? to + i * bytes : NULL;
}

void hl_end_buffers(hl_buffers *self) {
    const hl_job *job = self->job;
    const hiplet_stencil *stencil = job->stencil;
    set_inputs(self);
    for (int c = 0; c < stencil->components; c++) /* first out of the way of its partner */
        if (self->partner[c] >= 0 && self->partner[c] < c &&
            self->now[c] == output_of(self, self->partner[c]))
            move(self, c, 1, free_buffer(self, c, true));
    for (int c = 0, count = 1; c < stencil->components; c += count) {
        const hl_variable *field = hl_field_of(stencil, c);
        for (count = 1;
             c + count < field->first + field->count && self->partner[c + count] < 0 &&
             self->now[c + count] == (const char *)self->now[c] + count * component_bytes(job, c);)
            count++;
        if (output_of(self, c) && !field->is_scratch && self->now[c] != output_of(self, c))
            move(self, c, count, output_of(self, c));
    }
}
