// Monitors SECONDS: readers wait for a monitor that reload holds.
import java.util.concurrent.locks.LockSupport;

public class Monitors {
  static final Object CACHE = new Object();
  static volatile long total, holdNs;

  static void reload() {
    synchronized (CACHE) { for (long end = System.nanoTime() + holdNs; System.nanoTime() < end;) total++; }
  }

  static void read() {
    synchronized (CACHE) { total++; }
  }

  static void repeat(String name, Runnable step) {
    Thread thread = new Thread(() -> { for (;; LockSupport.parkNanos(1_000_000)) step.run(); }, name);
    thread.setDaemon(true);
    thread.start();
  }

  public static void main(String[] args) throws Exception {
    // Only compiled methods have names.
    for (int i = 0; i < 200_000; i++) { reload(); read(); }
    holdNs = 10_000_000;
    repeat("reloader", Monitors::reload);
    repeat("reader", Monitors::read);
    Thread.sleep((long) (Double.parseDouble(args[0]) * 1000));
  }
}
