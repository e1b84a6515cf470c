// Starts `main` on a Cortex-M4 with no C library, and reports through semihosting.

#include "../check.h"

int main(void);
void reset(void);
extern uint32_t stack_top[], bss_start[], bss_end[];

static void semihost(uint32_t operation, uintptr_t argument) {
    register uint32_t r0 __asm__("r0") = operation;
    register uintptr_t r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

static void print(const char *text) { semihost(0x04, (uintptr_t)text); }

__attribute__((noreturn)) static void stop(bool passed) {
    for (;;) semihost(0x18, passed ? 0x20026 : 0x20023);
}

void say(const char *line) {
    print(line);
    print("\n");
}

void fail(const char *where, const char *what) {
    print("FAILED ");
    print(where);
    print(": ");
    say(what);
    stop(false);
}

void mesh_on_panic(const char *message) { fail("in a panic", message); }

static void fault(void) { fail("in the processor", "a fault"); }

void reset(void) {
    // Switches the floating-point unit on.
    *(volatile uint32_t *)0xe000ed88 |= 0xfu << 20;
    __asm__ volatile("dsb\n isb" ::: "memory");
    for (volatile uint32_t *word = bss_start; word < bss_end; word++) *word = 0;
    stop(main() == 0);
}

__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack;
    void (*handlers[3])(void);
} vectors = {stack_top, {reset, fault, fault}};
