#include "cuda/installed.h"

/* The package that installed a file, and its release in the catalog if there is one. */
struct owner {
    const char *version;
    const struct release *release;
};

/* A wheel's root need not be called site-packages: pip's --target takes any name. */
static const char *wheel_root(struct arena *arena, const struct library *library, const char *path)
{
    const char *dir = path_dir(arena, path);

    list_each(below, table_text(library->wheel_dirs))
        if (text_ends(dir, text_format(arena, "/%s", below)))
            return text_slice(arena, dir, strlen(dir) - strlen(below) - 1);
    return environment_site_of(arena, path);
}

/*
 * Only NVIDIA's own package tells the version; one that bundles the library, as PyTorch does, does
 * not.
 */
static struct owner find_owner(struct machine *machine, struct object *object)
{
    struct arena *arena = machine->arena;
    const struct libname *name = object_name(machine, object);
    const char *path = object_real_path(object);

    if (!name->library) {
        const struct package *package = packages_owner(machine->packages, path);

        return (struct owner){package ? package->version : "", NULL};
    }

    const char *wheels = wheel_root(arena, name->library, path);
    const char *root = wheels ? wheels : environment_prefix_of(arena, path);
    struct vec releases = catalog_releases(machine, name);
    struct package *found = NULL;
    struct owner owner = {"", NULL};

    if (!wheels && !machine_has(machine, path_join(arena, root, "conda-meta")))
        return owner;
    vec_each(const struct release, release, &releases) {
        const char *requirement = table_text(wheels ? release->pip : release->conda);
        struct package *package =
            packages_named(machine->packages, root, catalog_package(arena, requirement));

        if (!package || package == found ||
            (wheels && !packages_file(machine->packages, package, path) && !package->damage))
            continue;
        if (found) /* One overwrote the other. */
            return (struct owner){"", NULL};
        found = package;
        owner = (struct owner){package->version, wheels ? release : NULL};
    }
    return owner;
}

bool provenance_is_driver_version(const char *version)
{
    return version_major(version) >= 300 && version[strspn(version, DIGITS)] == '.';
}

const char *provenance_version(struct machine *machine, struct object *object)
{
    if (object->version)
        return object->version;

    const struct libname *name = object_name(machine, object);
    const char *path = fs_follow(machine->arena, object_real_path(object));
    const char *own = catalog_name(machine, name->soname)->version;
    const char *version = catalog_name(machine, path)->version;

    if (name->library && name->library->driver)
        object->version = provenance_is_driver_version(version) ? version : "";
    else if (strlen(version) > strlen(own) &&
             (!*own || version_major(version) == version_major(own)))
        object->version = version;
    else
        object->version = find_owner(machine, object).version;
    return object->version;
}

unsigned provenance_cuda_major(struct machine *machine, struct object *object)
{
    const struct libname *name = object_name(machine, object);
    unsigned cuda_major = catalog_cuda_major(machine, name);

    if (catalog_is_future(name))
        return table_releases[name->library->first_release + name->library->release_count - 1]
            .cuda_major;
    if (cuda_major || catalog_releases(machine, name).n < 2)
        return cuda_major;
    vec_each(const char, needed, &object->elf->needed)
        if ((cuda_major = catalog_cuda_major(machine, catalog_name(machine, needed))))
            return cuda_major;

    const struct release *release = find_owner(machine, object).release;

    return release ? release->cuda_major : 0;
}

uint64_t provenance_of_sonames(struct machine *machine, const struct vec *sonames)
{
    uint64_t agreed = ALL_CUDA_MAJORS;

    vec_each(const char, soname, sonames) {
        const struct libname *name = catalog_name(machine, soname);
        uint64_t cuda_majors = name->library ? catalog_cuda_majors(machine, name) : 0;

        /* An add-on is built for one CUDA major, but may have its soname in those to come. */
        if (cuda_majors && !name->library->addon)
            agreed &= cuda_majors;
    }
    return agreed == ALL_CUDA_MAJORS ? 0 : agreed;
}

unsigned provenance_of_name(const char *name)
{
    for (const char *at = name; (at = strstr(at, "cu")); at++) {
        const char *digits = at + (text_after(at, "cuda") ? strlen("cuda") : strlen("cu"));

        if ((at == name || strchr("-_.+", at[-1])) && digits[0] == '1' && is_digit(digits[1]))
            return 10 + (unsigned)(digits[1] - '0');
    }
    return 0;
}

/* The CUDA majors of the requirements that are optional, or that are not. */
static uint64_t required_cuda_majors(struct machine *machine, struct package *package,
                                     bool optional)
{
    const struct vec *requirements = packages_requirements(machine->packages, package);
    uint64_t cuda_majors = 0;

    vec_each(const struct requirement, requirement, requirements) {
        if (requirement->optional != optional)
            continue;

        struct vec releases = catalog_wheel(machine, requirement->name);
        unsigned cuda_major = releases.n ? ((const struct release *)releases.at[0])->cuda_major
                                         : provenance_of_name(requirement->name);

        cuda_majors |= cuda_major ? cuda_major_bit(cuda_major) : 0;
    }
    return cuda_majors;
}

unsigned provenance_of_package(struct machine *machine, struct package *package)
{
    unsigned cuda_major = provenance_of_name(package->name);

    if (cuda_major ||
        (cuda_major = provenance_of_name(package->build ? package->build : package->version)))
        return cuda_major;

    uint64_t required = required_cuda_majors(machine, package, false);

    return cuda_major_only(required ? required : required_cuda_majors(machine, package, true));
}

unsigned provenance_built_for(struct machine *machine, struct object *object)
{
    unsigned cuda_major = cuda_major_only(provenance_of_sonames(machine, &object->elf->needed));
    struct package *package = cuda_major ? NULL : packages_owner(machine->packages, object->path);

    return package ? provenance_of_package(machine, package) : cuda_major;
}

bool provenance_shared(struct machine *machine, struct object *a, struct object *b)
{
    struct arena *arena = machine->arena;
    const char *x = object_real_path(a), *y = object_real_path(b);

    if (streq(path_dir(arena, x), path_dir(arena, y)))
        return true;
    x = path_dir(arena, fs_follow(arena, x));
    y = path_dir(arena, fs_follow(arena, y));
    if (fs_same(arena, x, y))
        return true;
    /* NVIDIA's wheels: nvidia/COMPONENT/lib. */
    x = path_join(arena, x, "../../../nvidia");
    if (fs_exists(arena, x) && fs_same(arena, x, path_join(arena, y, "../..")))
        return true;
    return *provenance_version(machine, a) &&
           streq(provenance_version(machine, a), provenance_version(machine, b));
}
