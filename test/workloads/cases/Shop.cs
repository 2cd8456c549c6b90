// Shop SECONDS: an HttpListener service under its own load. A request computes, calls a slow back end, reads a locked
// cache and, now and then, collects garbage. Only the serving thread's time is in the truth lines.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Globalization;
using System.Net;
using System.Net.Sockets;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

static class Shop {
  static readonly object CacheLock = new object();
  static readonly List<byte[]> Sessions = new List<byte[]>();
  static readonly Dictionary<string, Stopwatch> Clocks = new Dictionary<string, Stopwatch>();
  static Socket backEnd;

  [MethodImpl(MethodImplOptions.NoInlining)]
  static void PriceCart() { for (var clock = Stopwatch.StartNew(); clock.ElapsedMilliseconds < 8;) for (int i = 0; i < 20000; i++) {} }

  [MethodImpl(MethodImplOptions.NoInlining)]
  static void CallInventory() { var one = new byte[1]; backEnd.Send(one); backEnd.Receive(one); }

  [MethodImpl(MethodImplOptions.NoInlining)]
  static void ReadCache() { lock (CacheLock) {} }

  [MethodImpl(MethodImplOptions.NoInlining)]
  static void TrimSessions() { GC.Collect(); }

  [MethodImpl(MethodImplOptions.NoInlining)]
  static void ReloadCache() { for (;;) { lock (CacheLock) Thread.Sleep(40); Thread.Sleep(10); } }

  // Mono's own shutdown can deadlock with a pool thread that is at work.
  [DllImport("libc.so.6")]
  static extern void _exit(int status);

  static void Timed(Action step) {
    if (!Clocks.ContainsKey(step.Method.Name)) Clocks[step.Method.Name] = new Stopwatch();
    Clocks[step.Method.Name].Start(); step(); Clocks[step.Method.Name].Stop();
  }

  static void Start(string name, ThreadStart body) { new Thread(body) { IsBackground = true, Name = name }.Start(); }

  static TcpListener Listen() { var listener = new TcpListener(IPAddress.Loopback, 0); listener.Start(); return listener; }

  static void Main(string[] args) {
    for (int i = 0; i < 300000; i++) Sessions.Add(new byte[16]);
    var inventory = Listen();
    Start("inventory", () => {
      var line = inventory.AcceptSocket();
      for (var one = new byte[1]; line.Receive(one) == 1; line.Send(one)) Thread.Sleep(15);
    });
    backEnd = new TcpClient("127.0.0.1", ((IPEndPoint)inventory.LocalEndpoint).Port) { NoDelay = true }.Client;

    var spare = Listen();
    string url = "http://" + spare.LocalEndpoint + "/";
    spare.Stop();
    var server = new HttpListener { Prefixes = { url } };
    server.Start();
    Start("reloader", ReloadCache);
    Start("customer", () => { for (var client = new WebClient { Proxy = null };;) client.DownloadData(url); });

    double seconds = double.Parse(args[0], CultureInfo.InvariantCulture);
    for (var clock = Stopwatch.StartNew(); clock.Elapsed.TotalSeconds < seconds;) {
      var context = server.GetContext();
      Timed(PriceCart); Timed(CallInventory); Timed(ReadCache); Timed(TrimSessions);
      context.Response.Close();
    }
    foreach (var clock in Clocks)
      Console.Error.WriteLine("truth {0} {1}", clock.Key, clock.Value.Elapsed.TotalSeconds.ToString("F6", CultureInfo.InvariantCulture));
    _exit(0);
  }
}
