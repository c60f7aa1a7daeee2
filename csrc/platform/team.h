/* Host threads that wait for work. The caller is member 0. */
#ifndef HL_TEAM_H
#define HL_TEAM_H

#include "core/status.h"

typedef struct hl_team hl_team;

hl_team *hl_team_create(int members);
void hl_team_destroy(hl_team *);
int hl_team_size(const hl_team *);
int hl_team_recruit(hl_team *, int members); /* returns how many of them it has */
void hl_team_run(hl_team *, int members, void (*work)(void *job, int member), void *job);

/* memcpy and memset, shared out `grain` bytes at a time. */
void hl_team_copy(hl_team *, void *to, const void *from, size_t bytes, size_t grain);
void hl_team_fill(hl_team *, void *to, uint8_t byte, size_t bytes, size_t grain);

#endif
