/* Only functions whose meaning is the same in CPython 3.8 and later; no struct is looked into. */
#include "shim/shim.h"

#include <dlfcn.h>
#include <limits.h>
#include <sys/types.h>

enum {
    MOST_FRAMES = 16,
    MOST_NESTING = 4,
    LARGEST_MAJOR = 99,
    PYTHON_3_14 = 0x030e0000,
    EVAL_INPUT = 258, /* Py_eval_input */
    /* Py_TPFLAGS_*_SUBCLASS */
    IS_INT = 1 << 24,
    IS_LIST = 1 << 25,
    IS_TUPLE = 1 << 26,
    IS_BYTES = 1 << 27,
    IS_STR = 1 << 28,
};

typedef struct python_object object;

struct api {
    void *(*PyGILState_GetThisThreadState)(void);
    void *(*PyThreadState_GetUnchecked)(void);
    void (*PyErr_Fetch)(object **, object **, object **);
    void (*PyErr_Restore)(object *, object *, object *);
    void (*PyErr_Clear)(void);
    object *(*PyEval_GetFrame)(void);
    object *(*PySys_GetObject)(const char *);
    object *(*PyObject_GetAttrString)(object *, const char *);
    object *(*PyObject_Type)(object *);
    unsigned long (*PyType_GetFlags)(object *);
    object *(*PySequence_Tuple)(object *);
    ssize_t (*PyTuple_Size)(object *);
    object *(*PyTuple_GetItem)(object *, ssize_t);
    const char *(*PyUnicode_AsUTF8)(object *);
    const char *(*PyBytes_AsString)(object *);
    ssize_t (*PyBytes_Size)(object *);
    long (*PyLong_AsLong)(object *);
    object *(*Py_CompileString)(const char *, const char *, int);
    void (*Py_DecRef)(object *);
};

struct interpreter {
    struct arena *arena;
    struct api py;
    struct vec *path;
    struct script *script;
};

#define FIND_AS(py, name, symbol) ((py)->name = (__typeof__((py)->name))find(RTLD_DEFAULT, symbol))
#define FIND(py, name) FIND_AS(py, name, #name)

/*
 * Whether this thread holds the interpreter. PyGILState_Check says yes to every thread once there
 * has been a subinterpreter, so the state that is running is compared with this thread's own.
 */
static bool find_api(struct api *py, bool *unsure)
{
    dlsym_function *find = next_dlsym();

    if (!FIND(py, PyGILState_GetThisThreadState) ||
        !(FIND_AS(py, PyThreadState_GetUnchecked, "_PyThreadState_UncheckedGet") ||
          FIND(py, PyThreadState_GetUnchecked)))
        return false;

    const void *running = py->PyThreadState_GetUnchecked(),
               *own = py->PyGILState_GetThisThreadState();

    /* Before 3.12, a subinterpreter's state on this thread looks like another thread's. */
    *unsure = running && own && running != own;
    return running && running == own && FIND(py, PyErr_Fetch) && FIND(py, PyErr_Restore) &&
           FIND(py, PyErr_Clear) && FIND(py, PyEval_GetFrame) && FIND(py, PySys_GetObject) &&
           FIND(py, PyObject_GetAttrString) && FIND(py, PyObject_Type) &&
           FIND(py, PyType_GetFlags) && FIND(py, PySequence_Tuple) && FIND(py, PyTuple_Size) &&
           FIND(py, PyTuple_GetItem) && FIND(py, PyUnicode_AsUTF8) && FIND(py, PyBytes_AsString) &&
           FIND(py, PyBytes_Size) && FIND(py, PyLong_AsLong) && FIND(py, Py_CompileString) &&
           FIND(py, Py_DecRef);
}

static unsigned long kind_of(const struct api *py, object *value)
{
    object *type = py->PyObject_Type(value);
    unsigned long flags = py->PyType_GetFlags(type);

    py->Py_DecRef(type);
    return flags;
}

/* A new reference, or NULL. */
static object *attribute(const struct api *py, object *owner, const char *name)
{
    object *value = owner ? py->PyObject_GetAttrString(owner, name) : NULL;

    py->PyErr_Clear();
    return value;
}

static void add_number(struct arena *arena, long number, struct vec *texts)
{
    if (number > 0 && number <= LARGEST_MAJOR)
        vec_push(arena, texts, text_format(arena, "%ld", number));
}

/* Appends the strings and small integers in `value`, which may be NULL. */
static void add_values(struct interpreter *r, object *value, unsigned nesting, struct vec *texts)
{
    const struct api *py = &r->py;
    unsigned long kind = value ? kind_of(py, value) : 0;
    const char *text = NULL;
    long number = 0;
    object *items = NULL;

    if (kind & IS_STR)
        text = py->PyUnicode_AsUTF8(value);
    else if (kind & IS_BYTES)
        text = py->PyBytes_AsString(value);
    else if (kind & IS_INT)
        number = py->PyLong_AsLong(value);
    else if (kind & (IS_LIST | IS_TUPLE) && nesting)
        items = py->PySequence_Tuple(value);
    py->PyErr_Clear();
    /* Neither a name nor a path has several lines, as documentation does. */
    if (text && strnlen(text, PATH_MAX) < PATH_MAX && !strchr(text, '\n'))
        vec_push(r->arena, texts, text_copy(r->arena, text));
    add_number(r->arena, number, texts);
    for (ssize_t i = 0; items && i < py->PyTuple_Size(items); i++)
        add_values(r, py->PyTuple_GetItem(items, i), nesting - 1, texts);
    py->Py_DecRef(items);
}

static void add_attribute(struct interpreter *r, object *code, const char *name, struct vec *texts)
{
    object *value = attribute(&r->py, code, name);

    add_values(r, value, MOST_NESTING, texts);
    r->py.Py_DecRef(value);
}

/* A copy of the instructions of `code`, which may be NULL. Each is an opcode and an operand. */
static struct elf_span instructions_of(struct interpreter *r, object *code)
{
    object *bytes = attribute(&r->py, code, "co_code");
    size_t size = bytes ? (size_t)r->py.PyBytes_Size(bytes) : 0;
    const char *data = size ? arena_dup(r->arena, r->py.PyBytes_AsString(bytes), size) : NULL;

    r->py.Py_DecRef(bytes);
    return (struct elf_span){data, size};
}

/*
 * Since 3.14, a small integer is an instruction's operand and not a constant. Opcodes change with
 * each release, so this one is learnt by compiling a number. Returns 0 if there is none.
 */
static char small_integer_opcode(struct interpreter *r)
{
    static _Atomic char known;
    const unsigned long *version = known ? NULL : next_dlsym()(RTLD_DEFAULT, "Py_Version");

    if (!version || *version < PYTHON_3_14)
        return known;

    object *code = r->py.Py_CompileString("77", "<cudashim>", EVAL_INPUT);
    struct elf_span instructions = instructions_of(r, code);

    r->py.Py_DecRef(code);
    for (size_t i = 0; i + 1 < instructions.size; i += 2)
        if (instructions.data[i + 1] == 77)
            known = instructions.data[i];
    return known;
}

static void add_small_integers(struct interpreter *r, object *code)
{
    char opcode = small_integer_opcode(r);
    struct elf_span instructions = instructions_of(r, opcode ? code : NULL);

    for (size_t i = 0; i + 1 < instructions.size; i += 2)
        if (instructions.data[i] == opcode)
            add_number(r->arena, instructions.data[i + 1], &r->script->constants);
}

/* Returns whether to read the outer frames too. Those beyond an import are another module's. */
static bool add_frame(struct interpreter *r, object *frame)
{
    object *code = attribute(&r->py, frame, "f_code");
    struct vec names = {0};

    add_attribute(r, code, "co_filename", &names);

    const char *file = names.n ? names.at[0] : NULL;
    bool asks = file && !text_after(file, "<frozen ");

    if (asks && !strstr(file, "/ctypes/") && !strstr(file, "/cffi/")) {
        vec_add(r->arena, &r->script->files, file);
        add_attribute(r, code, "co_consts", &r->script->constants);
        add_small_integers(r, code);
    }
    r->py.Py_DecRef(code);
    return asks;
}

static void read_interpreter(void *context)
{
    struct interpreter *r = context;
    object *frame = r->script ? r->py.PyEval_GetFrame() : NULL, *owned = NULL;

    add_values(r, r->py.PySys_GetObject("path"), 1, r->path);
    /* Past the outermost frame is None, which has no code. */
    for (int i = 0; frame && i < MOST_FRAMES && add_frame(r, frame); i++) {
        frame = attribute(&r->py, frame, "f_back");
        r->py.Py_DecRef(owned);
        owned = frame;
    }
    r->py.Py_DecRef(owned);
}

bool frames_read(struct arena *arena, struct vec *path, struct script *script)
{
    struct interpreter r = {.arena = arena, .path = path, .script = script};
    object *type, *value, *traceback;
    bool unsure = false;

    if (!find_api(&r.py, &unsure)) {
        if (unsure && script) {
            static const char *unnamed = "<unknown>";

            *script =
                (struct script){.files = {.at = (void **)&unnamed, .n = 1}, .unreadable = true};
        }
        return true;
    }
    r.py.PyErr_Fetch(&type, &value, &traceback);

    bool complete = arena_run(arena, read_interpreter, &r);

    r.py.PyErr_Restore(type, value, traceback);
    return complete;
}
