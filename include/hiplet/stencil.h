/* A rule in C, stepped over a grid of one to three dimensions. docs/stencil.md has the language.
 *
 * Several steps run in each launch, with results that are bit for bit those of single steps. */
#ifndef HIPLET_STENCIL_H
#define HIPLET_STENCIL_H

#include <hiplet/hiplet.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { HIPLET_MAX_FIELDS = 16, HIPLET_MAX_PARAMS = 64, HIPLET_MAX_SUB_STEPS = 16 };

/* A field or a parameter: a C identifier, and bool, an integer type, float32 or float64. */
typedef struct hiplet_variable {
    const char *name;
    hiplet_dtype dtype;
    int32_t read_only; /* of a field: a rule that assigns it is refused */
} hiplet_variable;

typedef struct hiplet_stencil_options {
    size_t size;
    const hiplet_variable *params;
    int32_t param_count;
    int32_t radius;      /* the farthest that a rule reads along any axis; default 1 */
    const char *helpers; /* functions and macros that the rules use, or null */
    int32_t fma;         /* non-zero lets the compiler contract a * b + c */
} hiplet_stencil_options;

void hiplet_stencil_defaults(hiplet_stencil_options *options, size_t size);

typedef struct hiplet_stencil hiplet_stencil;

/* A step applies each of `rules` in turn to the whole grid. They are compiled by the first run. */
hiplet_status hiplet_stencil_create(hiplet_context *context, const char *const *rules,
                                    int rule_count, const hiplet_variable *fields, int field_count,
                                    const hiplet_stencil_options *options,
                                    hiplet_stencil **stencil);
void hiplet_stencil_destroy(hiplet_stencil *stencil);

/* What looks unintended in the rules, or "". Valid as long as the stencil. */
const char *hiplet_stencil_warning(const hiplet_stencil *stencil);

/* With scipy.ndimage's meanings. For cells a b c, what lies before them is: */
typedef enum hiplet_boundary {
    HIPLET_CONSTANT = 0, /* the halo value */
    HIPLET_NEAREST = 1,  /* a a */
    HIPLET_WRAP = 2,     /* b c */
    HIPLET_REFLECT = 3,  /* b a */
    HIPLET_MIRROR = 4    /* c b */
} hiplet_boundary;

/* Cells of one field, with a value for each step of the run. */
typedef struct hiplet_points {
    int32_t field;
    const hiplet_view *cells;  /* int64, of shape (points, dimensions) */
    const hiplet_view *values; /* the field's dtype, of shape (steps, points) */
} hiplet_points;

typedef struct hiplet_run_options {
    size_t size;
    int32_t boundary[3][2];         /* for each axis, the low face and the high; default constant */
    const void *const *halo_values; /* for each field, a value of its dtype; null means 0 */
    const hiplet_view *params;      /* for each parameter: no dimensions, or one value a step */
    int64_t first_step;
    uint64_t seed;
    const hiplet_points *sources; /* added to their cells after each step */
    const hiplet_points *probes;  /* recorded after that */
    int32_t source_count, probe_count;
    int64_t
        memory_limit;   /* host grids that need more device memory are streamed; -1: what is free */
    int32_t most_fused; /* steps in a launch; 0: as many as pay */

    /* For a grid that is divided among processes. If `grid_length` is not 0, it is the length of
     * the grid's first axis, and the views hold a slab of it from plane `slab_origin` on. A slab
     * may run on past a face that wraps, and is never streamed. Each step spoils the planes within
     * the rule's reach of the slab's ends, except at a face that doesn't wrap; the rest are bit for
     * bit the whole grid's. Points are cells of the grid, and a probe's values are unspecified
     * unless its cell is one of the rest. */
    int64_t slab_origin, grid_length;
} hiplet_run_options;

void hiplet_run_defaults(hiplet_run_options *options, size_t size);

/* `in` and `out` have a view for each field, all of one shape, and may overlap. The `out` of a
 * field that no rule assigns is skipped if its data is null. CANCELLED, after which `out` holds
 * no particular step; UNAVAILABLE if there is no compiler. */
hiplet_status hiplet_stencil_run(hiplet_stencil *stencil, const hiplet_view *in,
                                 const hiplet_view *out, int64_t steps,
                                 const hiplet_run_options *options);

typedef struct hiplet_stencil_info {
    int32_t below[3], above[3]; /* how far a whole step reaches along each axis */
    int32_t fused_steps;        /* in each launch of a long run on a large grid */
    uint32_t assigned;          /* a bit for each field that a rule may assign */
} hiplet_stencil_info;

/* For a run of `ndim` dimensions with these boundaries. `size` is sizeof *info. */
hiplet_status hiplet_stencil_describe(const hiplet_stencil *stencil, int ndim,
                                      const hiplet_run_options *options, hiplet_stencil_info *info,
                                      size_t size);

/* Compiles, with no device, the kernels that a long run of `ndim` dimensions would use on
 * `target`. With `path`, writes the main one's code there. UNAVAILABLE, IO. */
hiplet_status hiplet_stencil_compile(const hiplet_stencil *stencil, const char *target, int ndim,
                                     const hiplet_run_options *options, const char *path);

/* ---- Grids: cells that stay on a device, divided into tiles ---- */

typedef struct hiplet_grid hiplet_grid;

/* The cells are unspecified. A null `tile` makes the whole grid one tile. */
hiplet_status hiplet_grid_create(hiplet_context *context, hiplet_dtype dtype, int ndim,
                                 const int64_t *shape, const int64_t *tile, hiplet_grid **grid);

/* A new grid with the same device, dtype, shape and tiles. */
hiplet_status hiplet_grid_make_similar(const hiplet_grid *grid, hiplet_grid **similar);

/* Another reference to the same cells. Each is destroyed once. */
hiplet_grid *hiplet_grid_share(hiplet_grid *grid);
void hiplet_grid_destroy(hiplet_grid *grid);

/* The cells, for hiplet_array_view and so hiplet_stencil_run and hiplet_copy. Borrowed from the
 * grid. */
hiplet_array *hiplet_grid_array(const hiplet_grid *grid);

/* A box of cells, for hiplet_copy to or from the host. */
hiplet_status hiplet_grid_box(const hiplet_grid *grid, const int64_t *first, const int64_t *shape,
                              hiplet_view *box);

/* The number of tiles along each axis. */
hiplet_status hiplet_grid_tile_range(const hiplet_grid *grid, int64_t *range);

/* A tile's cells. The last tile along an axis may be short. */
hiplet_status hiplet_grid_tile(const hiplet_grid *grid, const int64_t *tile, hiplet_view *box);

/* `out` has the tile's shape plus `halo` cells on every side. Those outside the grid get
 * `halo_value`, which has the grid's dtype; null means 0. */
hiplet_status hiplet_grid_read_tile(const hiplet_grid *grid, const int64_t *tile, int64_t halo,
                                    const void *halo_value, const hiplet_view *out);
hiplet_status hiplet_grid_write_tile(hiplet_grid *grid, const int64_t *tile,
                                     const hiplet_view *cells);

#ifdef __cplusplus
}
#endif
#endif
