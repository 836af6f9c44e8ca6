#include "diagnose/diagnose.h"

const char *mismatch_pin(struct machine *machine, struct package *package,
                         const struct package *framework)
{
    vec_each(const struct requirement, requirement,
             packages_requirements(machine->packages, package)) {
        const char *pin = specifiers_pin(machine->arena, requirement->specifiers);

        if (pin && !requirement->optional && streq(requirement->name, framework->name) &&
            !specifiers_admit(machine->arena, requirement->specifiers, framework->version))
            return pin;
    }
    return NULL;
}

/* A version without its local part: 2.9.0 for 2.9.0+cu130. */
static const char *public_version(struct arena *arena, const struct package *package)
{
    return text_slice(arena, package->version, strcspn(package->version, "+"));
}

/* The floor keeps the installer from falling back to an old release that pins nothing. */
static const char *requirement_for(struct arena *arena, const struct package *own,
                                   const struct package *theirs)
{
    struct vec numbers = text_split(arena, theirs->version, ".");

    if (catalog_traits(own->name)->follows && numbers.n > 1 &&
        version_compare(own->version, theirs->version) > 0)
        return text_format(arena, "%s==%s.%s.*", own->name, (char *)numbers.at[0],
                           (char *)numbers.at[1]);
    return text_format(arena, "%s>=%s", own->name, public_version(arena, own));
}

/*
 * The index of a framework's local build, such as 2.9.0+cu130, if it has the extension too; or
 * NULL.
 */
static const char *index_for(struct arena *arena, const struct package *own,
                             const struct package *theirs)
{
    const char *local = strchr(theirs->version, '+');

    table_each(build, table_builds)
        if (local && build->index && text_matches(table_text(build->package), theirs->name) &&
            list_matches(table_text(build->companions), own->name))
            return text_quote(
                arena, path_join(arena, path_dir(arena, table_text(build->index)), local + 1));
    return NULL;
}

static const char *command_for(const struct situation *s, struct package *own,
                               const struct package *theirs)
{
    struct arena *arena = s->arena;
    const struct package *conda = tools_conda_owner(s->machine, own),
                         *their_conda = tools_conda_owner(s->machine, theirs);
    const char *index = index_for(arena, own, theirs);

    if (own->project)
        return tools_pip(s->machine, s->process, "install",
                         text_format(arena,
                                     "--force-reinstall --no-deps --no-build-isolation -e %s",
                                     text_quote(arena, own->project)));
    if (conda && their_conda) {
        own = (struct package *)conda;
        theirs = their_conda;
    }

    /* With the framework's own release among the requirements, the installer cannot replace it. */
    const char *both =
        text_format(arena, "%s %s", text_quote(arena, requirement_for(arena, own, theirs)),
                    text_quote(arena, text_format(arena, "%s==%s", theirs->name, theirs->version)));

    if (own->build && theirs->build)
        return tools_conda(arena, own->root, both);
    /* It pins this release of the framework, so it is the right release in the wrong build. */
    if ((index || strchr(own->version, '+')) &&
        packages_requires(s->machine->packages, own, theirs->name) &&
        !mismatch_pin(s->machine, own, theirs))
        return text_format(
            arena, "%s%s%s",
            tools_reinstall(s->machine, s->process,
                            text_format(arena, "%s==%s", own->name, public_version(arena, own))),
            index ? " --index-url " : "", index ? index : "");
    if (index)
        return tools_pip(
            s->machine, s->process, "install",
            text_format(arena, "--index-url %s %s", index, text_replace(arena, both, ">=", ">")));
    /* An installer can choose only by what releases require, so without a pin it takes any. */
    if (!mismatch_pin(s->machine, own, theirs) && !catalog_traits(own->name)->follows)
        return text_format(arena,
                           "# install the release of %s that is built for %s %s, or compile it",
                           own->name, theirs->name, theirs->version);
    return tools_upgrade(s->machine, s->process, own->name, both);
}

void mismatch_advise(struct cli *cli, struct vec *remedies, const struct situation *s,
                     struct object *extension, struct object *framework)
{
    struct package *own = packages_owner(s->machine->packages, extension->path);
    const struct package *theirs = packages_owner(s->machine->packages, framework->path);

    if (!own || !theirs || own == theirs)
        return;
    /* A name with a CUDA major in it is another package in each. */
    if (provenance_of_name(own->name)) {
        advice_add(cli, remedies, REMEDY_PACKAGE,
                   "# replace %s with its build for %s %s and CUDA %u", own->name, theirs->name,
                   theirs->version, provenance_built_for(s->machine, framework));
        return;
    }

    const char *pin = mismatch_pin(s->machine, own, theirs);

    advice_add(cli, remedies, REMEDY_PACKAGE, "%s", command_for(s, own, theirs));
    if (pin)
        advice_add(cli, remedies, REMEDY_PACKAGE, "# or go back to %s==%s", theirs->name, pin);
}
