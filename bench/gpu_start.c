/* Loads a model on the GPU, runs it once on the files that are named, and writes its outputs back into theirs. */
#include "model.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

int main(int count, char **paths) {
    static model_gpu gpu;
    void *buffers[count];
    for (int i = 1; i < count; i++) {
        int file = open(paths[i], O_RDWR);
        buffers[i - 1] = mmap(NULL, (size_t)lseek(file, 0, SEEK_END), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        if (buffers[i - 1] == MAP_FAILED) {
            perror(paths[i]);
            return 1;
        }
    }
    int status = model_load(&gpu, 0);
    status = status ? status : model_run(&gpu, NULL, BUFFERS);
    if (status)
        fprintf(stderr, "%s. %s\n", model_status_text(status), model_error_text(&gpu));
    return model_unload(&gpu) || status;
}
