/* A rule in C, stepped over a grid of one to three dimensions. docs/stencil.md has the language.
 *
 * Several steps run in each launch, with results that are bit for bit those of single steps. */
#ifndef HIPLET_STENCIL_H
#define HIPLET_STENCIL_H

#include <hiplet/hiplet.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    HIPLET_MAX_FIELDS = 16,  /* that every release takes */
    HIPLET_FIELD_LIMIT = 64, /* that this one takes */
    HIPLET_MAX_COMPONENTS = 160,
    HIPLET_MAX_PARAMS = 64,
    HIPLET_MAX_SUB_STEPS = 16, /* an adjoint may have twice as many, and one more */
    HIPLET_MAX_TAPES = 160
};

/* A field or a parameter: a C identifier, and bool, an integer type, float32 or float64.
 *
 * A field whose dtype has several `lanes` is a vector of so many components, and its views have an
 * axis for those before the grid's. A parameter with 0 lanes is a table: a pointer in the rule, and
 * a view of any length in a run. One with several lanes is a table of just that length, given in
 * host memory, which goes in the launch's arguments. That is quicker at constant indices, and
 * slower at others. About 3 KiB fit, and a stencil that has any can have no adjoint. */
typedef struct hiplet_variable {
    const char *name;
    hiplet_dtype dtype;
    int32_t read_only; /* of a field: a rule that assigns it is refused */
} hiplet_variable;

/* One thing that a rule does: it reads a field at an offset, or assigns it. */
typedef struct hiplet_access {
    int32_t rule, field;
    int32_t component; /* that is read of a vector, or -1 for all */
    int32_t assigns;
    int32_t offset[3]; /* in the order of the grid's axes, and 0 past the last */
} hiplet_access;

/* A box of cells. As in a slice of Python's, a negative bound counts from the grid's end, and a
 * bound past the grid stops at its face. */
typedef struct hiplet_region {
    int32_t rule;
    int64_t first[3], end[3];
} hiplet_region;

/* One value that a rule saves in each cell and step for its adjoint, with `name(0,0) = value;`. The
 * adjoint reads it at offsets of up to `margin`, which is 0 for a rule with a region. Past the
 * grid's faces it finds what the rule assigned there, as with `name(-1,0) = u(-1,0);`, which does
 * nothing elsewhere. */
typedef struct hiplet_tape {
    const char *name;
    hiplet_dtype dtype;
    int32_t rule, margin;
} hiplet_tape;

typedef struct hiplet_stencil hiplet_stencil;

typedef struct hiplet_stencil_options {
    size_t size;
    const hiplet_variable *params;
    int32_t param_count;
    int32_t radius;      /* the farthest that a rule reads along any axis; default 1 */
    const char *helpers; /* functions and macros that the rules use, or null */
    int32_t fma;         /* non-zero lets the compiler contract a * b + c */

    /* All that the rules read and assign, or null to have that read off their text. A rule that
     * assigns more doesn't compile, and one that reads more fails its run. */
    const hiplet_access *accesses;
    const hiplet_region *regions; /* a rule that has any applies only inside them */
    int32_t access_count, region_count;

    /* A bit for each field that begins every step as zeros, and is neither passed in nor returned.
     */
    uint64_t scratch;

    /* Makes this the adjoint of a stencil, which must outlive it. See hiplet_stencil_record. */
    const hiplet_stencil *forward;
    const hiplet_tape *tapes; /* that only a recorded run writes */
    int32_t tape_count;
} hiplet_stencil_options;

void hiplet_stencil_defaults(hiplet_stencil_options *options, size_t size);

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
    HIPLET_MIRROR = 4,   /* c b */
    HIPLET_ODD = 5       /* -b -a, which SciPy lacks */
} hiplet_boundary;

/* One field's boundary: for each axis, the low face and the high. */
typedef struct hiplet_faces {
    int32_t boundary[3][2];
    const void *halo_value[3][2]; /* of the field's dtype; null means 0 */
} hiplet_faces;

typedef enum hiplet_tuning {
    HIPLET_TUNING_AUTO = 0, /* try other kernels once a stencil has run for long enough */
    HIPLET_TUNING_OFF = 1,  /* take the model's first choice, whatever has been measured */
    HIPLET_TUNING_NOW = 2   /* wait for the other kernels to compile, and try them on this run */
} hiplet_tuning;

typedef struct hiplet_plan {
    char text[128];  /* all of it, such as "tile steps=8 cells=4x4 threads=16x32" */
    char method[16]; /* the text's first word */
    int32_t fused_steps;
    int32_t is_tuned; /* it has been timed against all the others that were worth trying */
} hiplet_plan;

/* Cells of one field, with a value for each step of the run. A source's values may instead begin
 * at step 0, and go on past the run. */
typedef struct hiplet_points {
    int32_t field;
    const hiplet_view *cells;  /* int64, or float64 to interpolate: (points, the field's axes) */
    const hiplet_view *values; /* the field's dtype, of shape (steps, points) */
} hiplet_points;

typedef enum hiplet_interpolation {
    HIPLET_ON_CELLS = 0,
    HIPLET_LINEAR = 1,
    HIPLET_SINC = 2 /* eight cells along each axis, under a Kaiser window */
} hiplet_interpolation;

typedef enum hiplet_reducer { HIPLET_MAX = 0, HIPLET_MIN = 1, HIPLET_SUM = 2 } hiplet_reducer;

/* All the cells of a field as one number, or one for each grid of a batch, whenever the number of
 * steps since step 0 becomes a multiple of `every`. A float is reduced as a float64, a uint64 as
 * itself, and anything else as an int64. */
typedef struct hiplet_reduction {
    int32_t field, reducer;
    int64_t every;
    const hiplet_view *trace; /* of that dtype, and of shape (times) or (times, batch); or null */
    const double *stop_below; /* ends the run once every grid's result is less; or null */
    int32_t feeds;            /* the parameter that takes each result from then on, or -1 */
    int32_t has_initial;      /* that begins with its given value, not with the input's result */
} hiplet_reduction;

typedef struct hiplet_run_options {
    size_t size;
    int32_t boundary[3][2];         /* for each axis, the low face and the high; default constant */
    const void *const *halo_values; /* for each field, a value of its dtype; null means 0 */
    const hiplet_view *params; /* for each: no dimensions, or one value a step, as a source has */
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

    const char *plan;  /* a hiplet_plan's text or method to insist on, or null */
    hiplet_plan *used; /* optional: gets the plan that the next such run would begin with */
    int32_t tuning;

    /* With `batch`, the views' first axis counts independent grids, and a point's first coordinate
     * says which is its own. A parameter with a bit in `per_batch` has that axis too. */
    int32_t batch;
    uint64_t per_batch;

    /* For each field, in place of `boundary` and `halo_values`; or null. */
    const hiplet_faces *faces;

    /* A hiplet_interpolation for each set of points, or null if all are on cells. */
    const int32_t *source_interpolation, *probe_interpolation;

    const hiplet_reduction *reductions;
    int64_t *steps_taken; /* optional: fewer than were asked for, if a reduction ended the run */
    int32_t reduction_count;
} hiplet_run_options;

void hiplet_run_defaults(hiplet_run_options *options, size_t size);

/* `in` and `out` have a view for each field, all of one grid. An output may overlap inputs, but no
 * other output. The `out` of a field that no rule assigns is skipped if its data is null; if that
 * field is read-only, its `in` may then have a length of 1 along any axis but its components'. Both
 * views of a scratch field are ignored. CANCELLED, after which `out` holds no particular step;
 * NOT_CONVERGED if a reduction that could stop the run is NaN; UNAVAILABLE if there is no
 * compiler. */
hiplet_status hiplet_stencil_run(hiplet_stencil *stencil, const hiplet_view *in,
                                 const hiplet_view *out, int64_t steps,
                                 const hiplet_run_options *options);

typedef struct hiplet_stencil_info {
    int32_t below[3], above[3]; /* how far a whole step reaches along each axis */
    int32_t fused_steps;        /* in each launch of a long run on a large grid */
    uint32_t assigned;          /* a bit for each of the first 32 fields that a rule may assign */
    uint64_t all_assigned;      /* the same for all of them */
    int32_t draws;              /* whether a rule may use `rng` */
} hiplet_stencil_info;

/* For a run of `ndim` dimensions with these boundaries. `size` is sizeof *info. */
hiplet_status hiplet_stencil_describe(const hiplet_stencil *stencil, int ndim,
                                      const hiplet_run_options *options, hiplet_stencil_info *info,
                                      size_t size);

/* The plan that a run on a grid of this shape would begin with. With options->batch, `ndim` and
 * `shape` include the batch's axis. `size` is sizeof *plan. */
hiplet_status hiplet_stencil_plan(hiplet_stencil *stencil, int ndim, const int64_t *shape,
                                  int64_t steps, const hiplet_run_options *options,
                                  hiplet_plan *plan, size_t size);

/* Compiles, with no device, the kernels that a long run of `ndim` dimensions would use on
 * `target`. With `path`, writes the main one's code there. UNAVAILABLE, IO. */
hiplet_status hiplet_stencil_compile(const hiplet_stencil *stencil, const char *target, int ndim,
                                     const hiplet_run_options *options, const char *path);

/* ---- Gradients: docs/gradients.md has the method ---- */

typedef struct hiplet_history hiplet_history;

/* Runs as hiplet_stencil_run does, though with no reductions, slab or streaming, and keeps what
 * `adjoint` needs to go back through the steps. Both stencils must outlive the history's use.
 *
 * options->memory_limit bounds the device memory of the history and a pull together; -1 means half
 * of what is free. If the tapes don't fit, a pull takes steps again from checkpoints, and gives the
 * same bits. OUT_OF_MEMORY, with the least limit that would do. */
hiplet_status hiplet_stencil_record(hiplet_stencil *stencil, hiplet_stencil *adjoint,
                                    const hiplet_view *in, const hiplet_view *out, int64_t steps,
                                    const hiplet_run_options *options, hiplet_history **history);
void hiplet_history_destroy(hiplet_history *history);

/* Steps the adjoint once for each step of the run, from the last to the first. Its rules see that
 * step's `step`, parameters and tapes. A history can be pulled any number of times.
 *
 * `in` and `out` have a view for each of the adjoint's fields. A field with the name of one that
 * the run never changed is that field, and its views are ignored. Otherwise an `in` with null data
 * is zeros, and such an `out` is skipped. Along an axis where a view's length is 1, an `out` gets
 * the sum, and an `in` is followed by zeros.
 *
 * `options` gives the adjoint's own boundaries and plan. Its sources hold the gradients of the
 * run's traces, and its probes get those of the run's sources; both have a row for each step of the
 * run, and between cells take the faces that their field had in the run. Its reductions are of
 * every step, from the last to the first. The rest is the run's. */
hiplet_status hiplet_history_pull(hiplet_history *history, const hiplet_view *in,
                                  const hiplet_view *out, const hiplet_run_options *options);

typedef struct hiplet_history_info {
    int64_t bytes;       /* of device memory at most, during a pull */
    int64_t taped_steps; /* that the tapes hold at once */
    int64_t checkpoints;
    int64_t repeated_steps; /* that the first pull takes again */
} hiplet_history_info;

/* `size` is sizeof *info. */
hiplet_status hiplet_history_describe(const hiplet_history *history, hiplet_history_info *info,
                                      size_t size);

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
