/* loader PLUGIN STEP...: a program that knows nothing of hwtally. On a thread it loads the plugin, calls its main and
 * unloads it, so that the thread ends after the plugin has gone. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static void *load(void *arguments)
{
    char **argv = arguments;
    void *plugin = dlopen(argv[0], RTLD_NOW);
    int (*plugin_main)(int, char **) = plugin ? (int (*)(int, char **))dlsym(plugin, "main") : NULL;

    if (!plugin_main || plugin_main(1, argv) || dlclose(plugin) || dlopen(argv[0], RTLD_NOW | RTLD_NOLOAD)) {
        fprintf(stderr, "loader: %s\n", dlerror());
        exit(99);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;

    return argc < 2 || pthread_create(&thread, NULL, load, argv + 1) || pthread_join(thread, NULL);
}
