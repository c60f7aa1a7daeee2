/* A team of host threads. Not OpenMP, whose runtime hangs in a forked child. */
#include "platform/team.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* Launches come in bursts, so a thread yields this often before it sleeps. */
enum { YIELDS = 200 };

typedef struct member {
    hl_team *team;
    pthread_t thread;
    atomic_bool has_work;
} member;

struct hl_team {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    void (*work)(void *, int); /* null tells the threads to leave */
    void *job;
    int started, size;
    member members[];
};

static void set(hl_team *team, member *first, int count, bool has_work) {
    pthread_mutex_lock(&team->lock);
    for (int i = 0; i < count; i++) first[i].has_work = has_work;
    pthread_cond_broadcast(&team->changed);
    pthread_mutex_unlock(&team->lock);
}

static void await(hl_team *team, member *one, bool has_work) {
    for (int i = 0; i < YIELDS; i++) {
        if (one->has_work == has_work) return;
        sched_yield();
    }
    pthread_mutex_lock(&team->lock);
    while (one->has_work != has_work) pthread_cond_wait(&team->changed, &team->lock);
    pthread_mutex_unlock(&team->lock);
}

static void *serve(void *argument) {
    member *self = argument;
    hl_team *team = self->team;
    for (await(team, self, true); team->work; await(team, self, true)) {
        team->work(team->job, (int)(self - team->members));
        set(team, self, 1, false);
    }
    return NULL;
}

hl_team *hl_team_create(int members) {
    hl_team *team = calloc(1, sizeof *team + (size_t)members * sizeof(member));
    if (!team) return NULL;
    pthread_mutex_init(&team->lock, NULL);
    pthread_cond_init(&team->changed, NULL);
    team->size = members;
    team->started = 1;
    return team;
}

void hl_team_destroy(hl_team *team) {
    if (!team) return;
    team->work = NULL;
    set(team, team->members, team->started, true);
    for (int i = 1; i < team->started; i++) pthread_join(team->members[i].thread, NULL);
    free(team);
}

int hl_team_size(const hl_team *team) { return team->size; }

/* Threads start when first needed. If the system refuses one, the others do its share. */
int hl_team_recruit(hl_team *team, int members) {
    for (; team->started < members; team->started++) {
        member *recruit = &team->members[team->started];
        recruit->team = team;
        if (pthread_create(&recruit->thread, NULL, serve, recruit)) break;
    }
    return (int)hl_min(members, team->started);
}

void hl_team_run(hl_team *team, int members, void (*work)(void *, int), void *job) {
    const int helpers = hl_team_recruit(team, members) - 1;
    team->work = work;
    team->job = job;
    if (helpers) set(team, team->members + 1, helpers, true);
    work(job, 0);
    for (int i = 1; i <= helpers; i++) await(team, &team->members[i], false);
}

typedef struct transfer {
    char *to;
    const char *from; /* null: fill with `byte` */
    uint8_t byte;
    size_t bytes, grain;
    atomic_size_t next;
} transfer;

static void transfer_pieces(void *argument, int member) {
    (void)member;
    transfer *job = argument;
    for (size_t at; (at = atomic_fetch_add(&job->next, job->grain)) < job->bytes;) {
        const size_t bytes = (size_t)hl_min((int64_t)job->grain, (int64_t)(job->bytes - at));
        if (job->from)
            memcpy(job->to + at, job->from + at, bytes);
        else
            memset(job->to + at, job->byte, bytes);
    }
}

static void run_transfer(hl_team *team, transfer *job) {
    const int64_t pieces = (int64_t)(job->bytes / job->grain) + 1;
    hl_team_run(team, (int)hl_min(pieces, team->size), transfer_pieces, job);
}

void hl_team_copy(hl_team *team, void *to, const void *from, size_t bytes, size_t grain) {
    run_transfer(team, &(transfer){to, from, 0, bytes, grain});
}

void hl_team_fill(hl_team *team, void *to, uint8_t byte, size_t bytes, size_t grain) {
    run_transfer(team, &(transfer){to, NULL, byte, bytes, grain});
}
