#include "fs/import/libarchive.h"

#ifdef LINKS_LIBARCHIVE

#define LINKED(name) archive_##name,

struct libarchive libarchive = {LIBARCHIVE_FUNCTIONS(LINKED)};

int libarchive_load(struct fault *fault)
{
    (void)fault;
    return 0;
}

#else

#include <dlfcn.h>

struct libarchive libarchive;

static void *find_function(void *library, const char *name, const char **missing)
{
    void *function = dlsym(library, name);
    if (!function)
        *missing = name;
    return function;
}

#define FOUND(name) (__typeof__(libarchive.name))find_function(library, "archive_" #name, &missing),

int libarchive_load(struct fault *fault)
{
    if (libarchive.read_new)
        return 0;
    const char *missing = NULL;
    void *library = dlopen("libarchive.so.13", RTLD_NOW);
    if (!library)
        return fail(fault, -ELIBACC,
                    "reading archives needs libarchive (%s); install it, as with 'apt install "
                    "libarchive13', or unpack them and import the directories",
                    dlerror());
    struct libarchive loaded = {LIBARCHIVE_FUNCTIONS(FOUND)};
    if (missing)
        return fail(fault, -ELIBACC,
                    "this system's libarchive lacks %s; install version 3.3.3 or later, or unpack "
                    "the archives and import the directories",
                    missing);
    libarchive = loaded;
    return 0;
}

#endif
