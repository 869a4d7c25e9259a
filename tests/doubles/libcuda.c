/* NVIDIA's driver on a host with two cards of one model. The second on the bus is the faster. */
#include <stdlib.h>
#include <string.h>

enum { SUCCESS = 0, NO_DEVICE = 100, INVALID_DEVICE = 101 };
static int cards[2], count; /* the place on the bus of each card that the process sees */

int cuInit(unsigned flags) {
    const char *order = getenv("CUDA_DEVICE_ORDER"), *visible = getenv("CUDA_VISIBLE_DEVICES");
    int by_bus = order && !strcmp(order, "PCI_BUS_ID");
    count = 0;
    for (const char *digit = visible ? visible : "0,1"; *digit && count < 2; digit++)
        if (*digit == '0' || *digit == '1') cards[count++] = by_bus ? *digit - '0' : '1' - *digit;
    return count ? SUCCESS : NO_DEVICE;
}

int cuDeviceGet(int *device, int index) {
    *device = index;
    return index < count ? SUCCESS : INVALID_DEVICE;
}

int cuDeviceGetUuid_v2(char *uuid, int device) {
    memset(uuid, 0, 16);
    uuid[15] = 0xa + cards[device];
    return SUCCESS;
}

int cuDeviceGetName(char *name, int length, int device) {
    strncpy(name, "NVIDIA H100 80GB HBM3", length);
    return SUCCESS;
}

int cuDriverGetVersion(int *version) {
    *version = 12080;
    return SUCCESS;
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    *value = attribute == 75 ? 9 : 0;
    return SUCCESS;
}
