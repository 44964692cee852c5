#include "fs/players/attempts.h"

#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

#include "fs/cli/terminal.h"

bool try_in_child(attempt *work, void *context, int64_t timeout)
{
    signal(SIGCHLD, SIG_DFL);
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        struct fault fault = {""};
        int error = work(context, &fault);
        if (error)
            complain("%s", fault.text[0] ? fault.text : fault_reason(error));
        fflush(NULL);
        _exit(error ? EXIT_FAILURE : EXIT_SUCCESS);
    }
    int status = EXIT_FAILURE;
    int options = timeout == NEVER ? 0 : WNOHANG;
    int64_t start = steady_now();
    while (child > 0 && waitpid(child, &status, options) == 0) {
        if (steady_now() - start > timeout) {
            kill(child, SIGKILL);
            complain("the store does not answer");
            return false;
        }
        sleep_for(2 * MILLISECOND);
    }
    return status == 0;
}
