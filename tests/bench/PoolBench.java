import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** Prints the tasks a second of the JDK's ThreadPoolExecutor, under the load of pool_load.h. */
public class PoolBench {
  static final int THREADS = 2;
  static final int TASKS = 5_120_000;

  static double run() throws InterruptedException {
    long start = System.nanoTime();
    var pool =
        new ThreadPoolExecutor(THREADS, THREADS, 0, TimeUnit.SECONDS, new LinkedBlockingQueue<>());
    for (int i = 0; i < TASKS; i++) {
      pool.execute(() -> {});
    }
    pool.shutdown();
    pool.awaitTermination(1, TimeUnit.MINUTES);
    return TASKS * 1e9 / (System.nanoTime() - start);
  }

  public static void main(String[] args) throws InterruptedException {
    run(); // Twice, for the compiler and the heap to settle.
    run();
    System.out.printf("%.0f%n", run());
  }
}
