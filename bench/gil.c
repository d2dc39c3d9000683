// Samples whether the interrupted thread holds the GIL. Python's own signal handlers run too late to tell.
#include <signal.h>

int PyGILState_Check(void);

volatile long is_sampling, n_samples, n_held;

static void sample(int signal_number) {
    if (is_sampling) {
        n_samples++;
        n_held += PyGILState_Check();
    }
}

void handle_alarms(void) {
    struct sigaction action = {.sa_handler = sample, .sa_flags = SA_RESTART};
    sigaction(SIGALRM, &action, 0);
}
