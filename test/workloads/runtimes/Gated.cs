// Gated SECONDS: runs Service once a line arrives on its input, so that an attached recording covers all of its truth.
using System;
using System.Reflection;

static class Gated {
  static void Main(string[] args) {
    MethodInfo main = typeof(Service).GetMethod("Main", BindingFlags.Static | BindingFlags.NonPublic);
    var serve = (Action<string[]>)Delegate.CreateDelegate(typeof(Action<string[]>), main);
    Console.WriteLine("ready");
    Console.ReadLine();
    serve(args);
  }
}
