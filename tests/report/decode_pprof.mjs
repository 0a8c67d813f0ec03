// Prints a .pb.gz file as JSON, as the pprof-format package understands it.
import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { Profile } from "pprof-format";

const profile = Profile.decode(gunzipSync(readFileSync(process.argv[2])));
const text = (index) => profile.stringTable.strings[Number(index)];
const byId = (list) => new Map(list.map((item) => [Number(item.id), item]));
const [locations, functions, mappings] = [profile.location, profile.function, profile.mapping].map(byId);
const signed = (value) => Number(BigInt.asIntN(64, BigInt(value)));

function decodeSample(sample) {
  const stack = sample.locationId.map((id) => locations.get(Number(id))).reverse();
  return {
    names: stack.map((location) => text(functions.get(Number(location.line[0].functionId)).name)),
    files: stack.map((location) => text(mappings.get(Number(location.mappingId)).filename)),
    values: sample.value.map(signed),
    labels: Object.fromEntries(sample.label.map((label) => [text(label.key), text(label.str) || Number(label.num)])),
  };
}

console.log(JSON.stringify({
  firstString: text(0),
  types: profile.sampleType.map(({ type, unit }) => `${text(type)}/${text(unit)}`),
  period: [`${text(profile.periodType.type)}/${text(profile.periodType.unit)}`, Number(profile.period)],
  duration: Number(profile.durationNanos),
  samples: profile.sample.map(decodeSample),
}));
