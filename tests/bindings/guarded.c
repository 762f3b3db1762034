/* Scope guards, as both C and C++. */
#include <hwtally.h>
#include <stdio.h>

#define TWO_ON_ONE_LINE                                                                                                \
    HWTALLY_REGION("one");                                                                                             \
    HWTALLY_REGION("two")

static int leave_early(int how)
{
    HWTALLY_REGION("function");
    if (how == 0)
        return 0;
    for (int i = 0; i < 5; i++) {
        HWTALLY_REGION("loop");
        if (i == 0)
            continue;
        if (how == 1)
            break;
        goto out;
    }
out:
    return how;
}

static void change_the_name(void)
{
    char name[16];

    snprintf(name, sizeof name, "kept");
    HWTALLY_REGION(name);
    snprintf(name, sizeof name, "changed");
    TWO_ON_ONE_LINE;
}

#ifdef __cplusplus
#include <string>

static void use_cpp()
{
    try {
        HWTALLY_REGION(std::string(20, 't').c_str());
        hwtally_region_guard named("thrower");
        throw 1;
    } catch (int) {
        HWTALLY_REGION("handler");
    }
}
#endif

int main(void)
{
    for (int how = 0; how < 3; how++)
        leave_early(how);
    change_the_name();
#ifdef __cplusplus
    use_cpp();
#endif
    return 0;
}
