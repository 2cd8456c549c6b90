// orders SECONDS: serve calls checkout, which spins in price.
let total = 0;

function price() {
  for (let i = 0; i < 200000; i++) total = (total + i) | 0;
}

function checkout() {
  price();
  total++;
}

function serve(seconds) {
  for (const end = Date.now() + 1000 * seconds; Date.now() < end; ) checkout();
}

console.log('ready');
serve(Number(process.argv[2]));
