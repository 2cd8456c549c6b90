// Orders SECONDS: main calls serve, which calls checkout, which spins in price. Prints "ready" once they are compiled.
public class Orders {
  static volatile long total;

  static void price() {
    for (int i = 0; i < 2000; i++) total += i;
  }

  static void checkout() {
    price();
    total++;
  }

  static void serve() {
    checkout();
    total++;
  }

  public static void main(String[] args) {
    for (int i = 0; i < 20000; i++) serve();
    System.out.println("ready");
    long end = System.nanoTime() + (long) (Double.parseDouble(args[0]) * 1e9);
    while (System.nanoTime() < end) serve();
  }
}
