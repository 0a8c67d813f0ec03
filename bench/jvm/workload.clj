;; Usage: workload.clj started|attached, as Workloads.java.
(defn run [rounds]
  (dotimes [round rounds]
    (let [step (eval `(fn [n#] (str (mod (* n# ~round) 1009))))]
      (->> (range 20000) (map step) frequencies (sort-by val) (take 10) doall))))

(when (= (first *command-line-args*) "attached")
  (run 10)
  (println "ready")
  (read-line))
(run 200)
