/* The threads that read requests from the kernel and run the handlers.
 *
 * 1. One thread at a time, the leader, reads requests. It handles each before it reads the next, so
 *    a RELEASE takes effect before the OPEN or LINK that followed it, and a quick request costs no
 *    switch between threads.
 * 2. A handler that is about to be slow steps aside first: another thread becomes the leader.
 *    One that turns out to be slow is relieved in the same way, once its order is safe.
 * 3. While any thread has stepped aside there is a leader, so that thread may wait for the kernel,
 *    which may in turn wait for other requests.
 * 4. Each mount has a loop. The calls for handlers act on that of the calling thread, and do
 *    nothing on a thread that has none. */
#ifndef TRACTFS_LOOP_H
#define TRACTFS_LOOP_H

#include <fuse_lowlevel.h>
#include <stdbool.h>

struct loop;

/* Answers the kernel's INIT, then serves on threads of its own. */
int loop_start(struct fuse_session *session, struct loop **loop);

/* A descriptor that becomes readable when the kernel has ended the connection. */
int loop_ended_descriptor(const struct loop *loop);

/* For a handler. False if the loop is stopping or no thread can be had: the caller is then still
 * the leader, and must not wait for the kernel. */
bool loop_step_aside(void);

/* For a handler that is about to compute rather than wait: steps aside if a processor is spare. */
void loop_share_work(void);

/* For a handler whose request can no longer be overtaken: if it goes on for more than a few
 * milliseconds, another thread becomes the leader. */
void loop_allow_relief(void);

/* Waits, briefly, until the requests that the kernel has queued are handled. Not for the leader. */
void loop_settle(struct loop *loop);

/* Waits for the handlers that are running and frees the loop. */
void loop_stop(struct loop *loop);

#endif
