/* Wrapping another program, and the command freeze, which does. */
#include "fs/commands/wrapping.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "fs/cli/default_store.h"
#include "fs/cli/terminal.h"
#include "fs/system/processes.h"

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

int run_program(char **program, char **environment)
{
    static const int heeded[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                 SIGUSR1, SIGUSR2, SIGALRM, SIGCHLD};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(heeded); i++)
        sigaddset(&signals, heeded[i]);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    pid_t child;
    struct process_setup setup = {.arguments = (const char *const *)program,
                                  .environment = environment};
    int error = process_start(&setup, &child);
    if (error) {
        complain("cannot run %s: %s", program[0], strerror(-error));
        return error == -ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    }
    for (;;) {
        siginfo_t signal = {0}, ended = {0};
        /* A key pressed at the terminal has signalled the program already. */
        if (sigwaitinfo(&signals, &signal) > 0 && signal.si_signo != SIGCHLD &&
            (signal.si_code != SI_KERNEL || signal.si_signo == SIGHUP))
            kill(child, signal.si_signo);
        if (waitid(P_PID, child, &ended, WEXITED | WNOHANG | WNOWAIT) < 0 || ended.si_pid)
            return process_wait(child);
    }
}

int find_mounted(struct site *site, const char *path, struct fault *fault)
{
    TRY(default_store_mount_for(path, fault));
    if (site_find(site, path, fault) < 0 && access(path, F_OK) == 0)
        return fail(fault, -ENOENT,
                    "%s is not a save in a tractfs mount; 'tractfs adopt' makes it one", path);
    if (site->channel.descriptor < 0 && site->store_path[0] && site->path[0] == '/')
        return fail(fault, -ENOTCONN,
                    "%s is in a store; mount that, and give the save's path in the mount", path);
    return site->channel.descriptor < 0 ? -ENOENT : 0;
}

int command_freeze(struct invocation *invocation)
{
    struct fault *fault = &invocation->fault;
    SITE(site);
    AUTO_JSON json_t *freeze = json_pack("{ss}", "op", "freeze");
    AUTO_JSON json_t *thaw = json_pack("{ss}", "op", "thaw");
    AUTO_JSON json_t *frozen = NULL;
    AUTO_JSON json_t *thawed = NULL;
    TRY(find_mounted(&site, invocation->operands[0], fault));
    TRY(site_call(&site, freeze, &frozen, fault));
    char path[PATH_MAX + NAME_MAX];
    struct mount_entry mount;
    if (mount_table_find_holder(site.real_path, &mount) == 0 &&
        strcmp(mount.directory, site.real_path) != 0)
        snprintf(path, sizeof path, "%s/%s", mount.directory, text_of(frozen, "view"));
    else
        snprintf(path, sizeof path, "%s/" CHECKPOINTS_NAME "/" FROZEN_NAME, site.real_path);
    setenv("TRACTFS_FROZEN", path, true);
    int status = run_program(invocation->program, environ);
    /* If this is never reached, the daemon thaws the save when the directory closes. */
    site_call(&site, thaw, &thawed, NULL);
    return status;
}
