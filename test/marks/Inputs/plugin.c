// A library whose stores must reach the process's one runtime.

typedef void (*callback)(void);
static void own(void) {}
callback relocated = own;
callback from_constructor;
__attribute__((constructor)) static void start(void) { from_constructor = own; }
void put(callback *slot, callback value) { *slot = value; }
