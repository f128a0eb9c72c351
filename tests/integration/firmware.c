/* Runs on the simulated CPU, and leaves what it found in `report` for the test to read. */
#include "crops.h"
#include "generated.h" /* LiteX's addresses, and the test's rows */

#define REGISTER(address) (*(volatile uint32_t *)(address))

struct {
    volatile uint32_t done, alarms;
    uint32_t statuses[6], saved_bytes, cycles[ROWS];
    struct crops_result built_in[ROWS], as_doubles[2], lessons[ROWS], restored[ROWS], updated[ROWS];
    uint8_t saved[CROPS_BLOCK_BYTES];
} report __attribute__((section(".report")));

static struct crops_chip chip;

__attribute__((interrupt, aligned(4))) static void on_unfamiliar(void)
{
    report.alarms++;
    CROPS_WRITE(CROPS_BASE, CROPS_REG_IRQ_PENDING, CROPS_IRQ_UNFAMILIAR);
    (void)CROPS_READ(CROPS_BASE, CROPS_REG_IRQ_PENDING); /* so that the line has fallen */
}

static uint32_t cycles_left(void)
{
    REGISTER(CSR_TIMER0_UPDATE_VALUE_ADDR) = 1;
    return REGISTER(CSR_TIMER0_VALUE_ADDR);
}

__attribute__((noinline)) static void classify_all(struct crops_result *found)
{
    for (int row = 0; row < ROWS; row++) {
        const uint32_t before = cycles_left();
        const struct crops_result result = crops_classify_int(&chip, probes[row]);
        if (found == report.built_in)
            report.cycles[row] = before - cycles_left();
        found[row] = result;
    }
}

__attribute__((used)) static void run(void)
{
    uint32_t *status = report.statuses;
    REGISTER(CSR_TIMER0_LOAD_ADDR) = UINT32_MAX;
    REGISTER(CSR_TIMER0_EN_ADDR) = 1;
    *status++ = crops_open(&chip, CROPS_BASE);
    classify_all(report.built_in);
    for (int row = 0; row < 2; row++) {
        double values[CROPS_FEATURES];
        for (int i = 0; i < CROPS_FEATURES; i++)
            values[i] = probes[row][i];
        report.as_doubles[row] = crops_classify(&chip, values);
    }

    for (int row = 0; row < ROWS; row++)
        report.lessons[row] = crops_learn_int(&chip, lessons[row], tags[row]);
    crops_name(&chip, CROPS_TRAINED_CLASSES, "new");
    *status++ = crops_save(&chip, report.saved, sizeof report.saved, &report.saved_bytes);
    *status++ = crops_restore(&chip, update, sizeof update);
    classify_all(report.updated);
    *status++ = crops_run(CROPS_BASE, CROPS_OP_CLEAR, 0, 0, 0).status;
    *status++ = crops_restore(&chip, report.saved, sizeof report.saved);

    CROPS_WRITE(CROPS_BASE, CROPS_REG_IRQ_PENDING, CROPS_IRQ_UNFAMILIAR);
    CROPS_WRITE(CROPS_BASE, CROPS_REG_IRQ_ENABLE, CROPS_IRQ_UNFAMILIAR);
    __asm__ volatile("csrw mtvec, %0; csrw 0xbc0, %1; csrs mie, %2; csrsi mstatus, 8"
                     : : "r"(on_unfamiliar), "r"(1 << CROPS_INTERRUPT), "r"(1 << 11));
    classify_all(report.restored);
    *status++ = crops_forget(&chip, 0);
    __asm__ volatile("" : : : "memory");
    report.done = 1;
}

__attribute__((naked, section(".start"))) void _start(void)
{
    __asm__("li sp, 0x10000; call run; 1: j 1b");
}
