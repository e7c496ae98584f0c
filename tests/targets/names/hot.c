// Nearly all the time is in Mix, which is inlined into Work.

volatile unsigned long sink;

static inline __attribute__((always_inline)) void Mix(void) {
  for (long step = 0; step < 60000000; ++step) sink += step;
}

__attribute__((noinline)) static void Work(void) { Mix(); }

int main(void) { Work(); }
