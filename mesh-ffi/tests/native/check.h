// How a test reports, on a desktop (desktop.c) or on a board with no C library (board/start.c).

#ifndef CHECK_H
#define CHECK_H

#include <mesh.h>

#ifdef __cplusplus
extern "C" {
#endif

void say(const char *line);
__attribute__((noreturn)) void fail(const char *where, const char *what);

#ifdef __cplusplus
}
#endif

#define QUOTE_(text) #text
#define QUOTE(text) QUOTE_(text)
#define CHECK(...) ((__VA_ARGS__) ? (void)0 : fail(__FILE__ ":" QUOTE(__LINE__), #__VA_ARGS__))
#define OK(call) CHECK((call) == MESH_STATUS_OK)

#endif
